// SPDX-License-Identifier: GPL-2.0-only

//! The host memory in which the adapter keeps its contexts, and the ids that index it.

use super::{
    layout::{
        IltLayout, CONNECTIONS_PER_LINE, CONNECTION_SIZE, LINE_SIZE, SRQS_PER_LINE, TASKS_PER_LINE,
        *,
    },
    pqs::PqKind,
    searcher::FreeList,
};
use crate::{
    hw::{Attempt, Cid, Hw, Protocol, Transfer},
    ids::IdPool,
    mcp::{Info, Personality},
};
use kbase::dma::Coherent;
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{Arc, SpinLock},
};
use qed_hsi::reg::*;
use zerocopy::{little_endian::U32, Immutable, IntoBytes};

/// An ILT entry is the page's number in 4 KiB units, and this bit.
const ILT_VALID: u64 = 1 << 52;

/// Where a task context has its transmit DIF flags, and the mask for the reference tag in them.
/// An erratum requires that mask to be all ones.
const TASK_DIF_FLAGS: usize = 80;
const DIF_REF_TAG_MASK: u32 = 0xf << 24;

/// Something whose context gets its memory on first use.
#[derive(Clone, Copy)]
pub(crate) enum Element {
    /// An RDMA queue pair or completion queue.
    Connection(Cid),
    /// A TID.
    Task(u32),
    Srq(u32),
}

struct Page {
    memory: Coherent,
    /// The write of its ILT entry, until someone has seen that done.
    entering: Option<Transfer>,
}

/// What [`Contexts::ensure`] has to do outside the lock before it looks again.
enum Need {
    Page,
    WaitFor(Transfer),
}

/// Every verb that creates an object locks this, so nothing that sleeps is done under the lock.
struct Table {
    /// The page of each of the function's lines.
    pages: KVVec<Option<Page>>,
    /// The parser accepts RoCE packets for CIDs below this. At zero it accepts none.
    roce_search_end: u32,
}

/// The function's context memory. Keep it until the function has stopped.
#[pin_data]
pub(crate) struct Contexts {
    hw: Arc<Hw>,
    pub(crate) layout: IltLayout,
    pub(super) searcher: Option<FreeList>,
    /// The CIDs of the SPQ and the LL2 queues, and those of the Ethernet queues.
    pub(crate) core_cids: IdPool,
    pub(crate) eth_cids: IdPool,
    #[pin]
    table: SpinLock<Table>,
}

impl Contexts {
    /// Allocates what the function needs from the start. The adapter is not touched.
    ///
    /// With `rate_limited`, RoCE's PQs get rate limiters.
    #[inline(never)] // Its large values must be off the stack before the load goes on.
    pub(crate) fn new(hw: &Arc<Hw>, info: &Info, rate_limited: bool) -> Result<Arc<Self>> {
        let layout = plan(hw, info, rate_limited)?;
        let lines = layout.lines.all();
        let mut pages = KVVec::with_capacity(lines.len(), GFP_KERNEL)?;
        let mut initial = layout.initial_lines().peekable();
        for line in lines {
            let page = initial
                .next_if_eq(&line)
                .map(|_| hw.dma.alloc(LINE_SIZE as usize));
            let page = page.transpose()?.map(|memory| Page {
                memory,
                entering: None,
            });
            pages.push(page, GFP_KERNEL)?;
        }
        let table = Table {
            pages,
            roce_search_end: 0,
        };
        let this = try_pin_init!(Self {
            hw: hw.clone(),
            searcher: FreeList::new(&hw.dma, layout.searcher_entries())?,
            core_cids: IdPool::new(layout.cids(Protocol::Core))?,
            eth_cids: IdPool::new(layout.cids(Protocol::Eth))?,
            layout,
            table <- new_spinlock!(table),
        });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// The number by which contexts and ramrods name the PQ `queue`.
    pub(crate) fn pq(&self, queue: PqKind) -> u16 {
        self.layout.queues.number(queue)
    }

    /// Fills in the context of a connection that the adapter is not using.
    pub(crate) fn write_context<T: IntoBytes + Immutable>(&self, cid: Cid, context: &T) -> Result {
        const { assert!(size_of::<T>() <= CONNECTION_SIZE as usize) };
        let mut table = self.table.lock();
        let (page, offset) = self.locate(&mut table, cid)?;
        page.write(offset, context)
    }

    /// Makes sure that `element` has a context. Call it before each ramrod that creates one.
    pub(crate) fn ensure(&self, element: Element) -> Result {
        let line = self.line_of(element)?;
        // A page that another thread has made needless is freed on return, outside the lock.
        let (mut spare, mut done) = (None, None);
        while let Some(need) = self.advance(line, element, &mut spare, done)? {
            match need {
                Need::Page => spare = Some(self.new_page(element)?),
                Need::WaitFor(transfer) => {
                    self.hw.dmae_wait(transfer)?;
                    done = Some(transfer);
                }
            }
        }
        Ok(())
    }

    /// Takes `line` as far as it can without sleeping. Any thread may finish what another began.
    fn advance(
        &self,
        line: u32,
        element: Element,
        spare: &mut Option<Coherent>,
        done: Option<Transfer>,
    ) -> Result<Option<Need>> {
        let mut table = self.table.lock();
        let slot = self.slot(&mut table, line)?;
        let Some(page) = slot else {
            let Some(entry) = spare.as_ref().map(ilt_entry) else {
                return Ok(Some(Need::Page));
            };
            let transfer = match self
                .hw
                .dmae_try_write(entry_address(line), &entry.to_le_bytes())?
            {
                Attempt::Behind(transfer) => transfer,
                Attempt::Started(transfer) => {
                    let entering = Some(transfer);
                    *slot = spare.take().map(|memory| Page { memory, entering });
                    transfer
                }
            };
            return Ok(Some(Need::WaitFor(transfer)));
        };
        match page.entering {
            Some(transfer) if done != Some(transfer) => return Ok(Some(Need::WaitFor(transfer))),
            _ => page.entering = None,
        }

        if let (Element::Connection(cid), Personality::Roce) = (element, self.layout.personality) {
            let end = (cid.0 + 1).next_multiple_of(CONNECTIONS_PER_LINE);
            if end > table.roce_search_end {
                self.hw.write(PRS_REG_ROCE_DEST_QP_MAX_PF, end - 1);
                if table.roce_search_end == 0 {
                    self.hw.write(PRS_REG_SEARCH_ROCE, 1);
                }
                table.roce_search_end = end;
            }
        }
        Ok(None)
    }

    /// Stops the parser from matching packets to RDMA connections.
    pub(crate) fn stop_rdma_search(&self) {
        let mut table = self.table.lock();
        let search = match self.layout.personality {
            Personality::Iwarp => PRS_REG_SEARCH_TCP,
            Personality::Roce | Personality::Ethernet => PRS_REG_SEARCH_ROCE,
        };
        self.hw.write(search, 0);
        self.hw.write(PRS_REG_ROCE_DEST_QP_MAX_PF, 0);
        table.roce_search_end = 0;
    }

    /// Gives up all RDMA contexts, so that the next ones start out as zeros, as firmware expects.
    ///
    /// Firmware must have closed the RDMA function, or the adapter be halted.
    pub(crate) fn release_rdma_pages(&self) {
        let mut initial = self.layout.initial_lines().peekable();
        for line in self.layout.lines.all() {
            if initial.next_if_eq(&line).is_some() {
                continue;
            }
            let page = self.slot(&mut self.table.lock(), line).map(Option::take);
            if let Ok(Some(_)) = &page {
                // A failure halts the adapter, which keeps it from the page just as well.
                let _ = self.hw.dmae_write(entry_address(line), &[0; 8]);
            }
        }
        // iWARP's contexts share their pages with other protocols, so they are cleared in place.
        for cid in self.layout.cids(Protocol::Iwarp).map(Cid) {
            // Cannot fail: each of these ids has its page, and a context lies within it.
            let _ = self
                .locate(&mut self.table.lock(), cid)
                .and_then(|(page, offset)| page.fill(offset, CONNECTION_SIZE as usize, 0));
        }
    }

    /// Calls `visit` with each of the function's lines and its ILT entry. It must not sleep.
    pub(super) fn for_each_entry(&self, mut visit: impl FnMut(u32, u64)) {
        let table = self.table.lock();
        for (line, page) in self.layout.lines.all().zip(table.pages.iter()) {
            visit(
                line,
                page.as_ref().map_or(0, |page| ilt_entry(&page.memory)),
            );
        }
    }

    fn line_of(&self, element: Element) -> Result<u32> {
        let (layout, lines) = (&self.layout, &self.layout.lines);
        let (lines, index, count, per_line) = match element {
            Element::Connection(cid) => (
                &lines.connections,
                cid.0,
                layout.cid_count(),
                CONNECTIONS_PER_LINE,
            ),
            Element::Task(index) => (&lines.tasks, index, layout.tasks, TASKS_PER_LINE),
            Element::Srq(index) => (&lines.srqs, index, layout.srq_count(), SRQS_PER_LINE),
        };
        if index >= count {
            return Err(EINVAL);
        }
        Ok(lines.start + index / per_line)
    }

    fn slot<'a>(&self, table: &'a mut Table, line: u32) -> Result<&'a mut Option<Page>> {
        let index = line - self.layout.lines.all().start;
        table.pages.get_mut(index as usize).ok_or(EINVAL)
    }

    /// The page that holds the context of `cid`, and its offset there.
    fn locate<'a>(&self, table: &'a mut Table, cid: Cid) -> Result<(&'a Coherent, usize)> {
        let line = self.line_of(Element::Connection(cid))?;
        let page = self.slot(table, line)?.as_ref().ok_or(EINVAL)?;
        let offset = cid.0 % CONNECTIONS_PER_LINE * CONNECTION_SIZE;
        Ok((&page.memory, offset as usize))
    }

    /// Allocates a page of contexts of the kind that `element` has.
    fn new_page(&self, element: Element) -> Result<Coherent> {
        let page = self.hw.dma.alloc(LINE_SIZE as usize)?;
        if let Element::Task(_) = element {
            for task in 0..TASKS_PER_LINE {
                let offset = (task * TASK_SIZE) as usize + TASK_DIF_FLAGS;
                page.write(offset, &U32::new(DIF_REF_TAG_MASK))?;
            }
        }
        Ok(page)
    }
}

fn entry_address(line: u32) -> u32 {
    PSWRQ2_REG_ILT_MEMORY + 8 * line
}

fn ilt_entry(page: &Coherent) -> u64 {
    ILT_VALID | (page.addr().get() >> 12)
}

/// Checks what the adapter says about the function, since all indices derive from it.
fn plan(hw: &Hw, info: &Info, rate_limited: bool) -> Result<IltLayout> {
    let limits = hw.chip.limits();
    let (lines, pqs) = (info.resources.ilt_lines, info.resources.pqs);
    let lines = lines.start..lines.start.saturating_add(lines.count);
    let pqs = pqs.start..pqs.start.saturating_add(pqs.count);
    for (what, end, limit) in [
        ("ILT line", lines.end, limits.ilt_lines),
        ("transmit queue", pqs.end, limits.tx_pqs),
        ("function", u32::from(hw.id.pf) + 1, limits.pfs),
        ("virtual function", info.vfs.end, limits.vfs),
        ("port", u32::from(hw.id.port) + 1, limits.ports),
        ("port", info.ports_in_engine.into(), limits.ports),
    ] {
        if end > limit {
            dev_err!(
                hw.dev(),
                "the adapter reports {what} {}, but has only {limit}\n",
                end - 1
            );
            return Err(EINVAL);
        }
    }
    let limiters = rate_limited.then(|| info.resources.spare_limiters());
    let (ports, limiters) = (info.ports_in_engine, limiters.unwrap_or_default());
    let vfs = info.vfs.clone();
    let flow_filters = if info.identity.has_two_engines {
        0
    } else {
        FLOW_FILTERS
    };
    IltLayout::new(
        info.personality,
        ports,
        lines,
        pqs,
        limiters,
        vfs,
        flow_filters,
    )
    .map_err(|shortage| {
        dev_err!(hw.dev(), "management firmware grants {shortage}\n");
        ENOSPC
    })
}
