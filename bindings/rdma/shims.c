// SPDX-License-Identifier: GPL-2.0-only

/* The inline functions, macros and anonymous unions of the RDMA core, as plain functions. */

#include <linux/async.h>
#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/vmalloc.h>
#include <rdma/ib_pma.h>
#include <rdma/rdma_netlink.h>

#include "sys.h"

static ssize_t text_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct rs_rdma_text_attr, attr)->text);
}

struct attribute *rs_rdma_text_attr_init(struct rs_rdma_text_attr *file, const char *name,
					 const char *text)
{
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = name;
	file->attr.attr.mode = 0444;
	file->attr.show = text_show;
	file->text = text;
	return &file->attr.attr;
}

void rs_rdma_attr_group_init(struct attribute_group *group, struct attribute **list)
{
	group->attrs = list;
}

struct ib_device *rs_rdma_alloc_device(size_t size)
{
	return _ib_alloc_device(size, &init_net);
}

int rs_rdma_register_device(struct ib_device *ibdev, const char *name, const char *node_desc,
			    struct device *parent, struct net_device *netdev)
{
	int err;

	if (strscpy(ibdev->node_desc, node_desc) < 0)
		return -EINVAL;
	strscpy(ibdev->iw_ifname, netdev->name);
	ibdev->dev.parent = parent;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND);

	err = ib_device_set_netdev(ibdev, netdev, 1);
	if (err)
		return err;

	dma_set_max_seg_size(parent, UINT_MAX);
	return ib_register_device(ibdev, name, parent);
}

static void release_device(void *dev, async_cookie_t cookie)
{
	synchronize_rcu_tasks();
	flush_workqueue(ib_wq);
	put_device(dev);
}

/*
 * cma_release_dev() lets a removal go on before it puts its GID, which queues work that needs the
 * device's table. So the device is kept until each preempted task has got further, and that work has
 * run. That can take long, so it is an async call, which the module's unloading waits for.
 */
void rs_rdma_dealloc_device(struct ib_device *ibdev)
{
	struct device *dev = get_device(&ibdev->dev);

	ib_dealloc_device(ibdev);
	async_schedule(release_device, dev);
}

struct device *rs_rdma_device_dev(struct ib_device *ibdev)
{
	return &ibdev->dev;
}

void rs_rdma_copy_fw_str(char *out, const char *text)
{
	strscpy(out, text, IB_FW_VERSION_NAME_MAX);
}

u32 rs_rdma_iboe_get_mtu(u32 mtu)
{
	return iboe_get_mtu(mtu);
}

void rs_rdma_device_event(struct ib_device *ibdev, u32 type, u32 port)
{
	struct ib_event event = { .device = ibdev, .element.port_num = port, .event = type };

	ib_dispatch_event(&event);
}

void rs_rdma_cq_error(struct ib_cq *cq)
{
	struct ib_event event = { .device = cq->device, .element.cq = cq, .event = IB_EVENT_CQ_ERR };

	if (cq->event_handler)
		cq->event_handler(&event, cq->cq_context);
}

void rs_rdma_qp_event(struct ib_qp *qp, u32 type)
{
	struct ib_event event = { .device = qp->device, .element.qp = qp, .event = type };

	if (qp->event_handler)
		qp->event_handler(&event, qp->qp_context);
}

void rs_rdma_srq_event(struct ib_srq *srq, u32 type)
{
	struct ib_event event = { .device = srq->device, .element.srq = srq, .event = type };

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

int rs_rdma_answer_counters(const struct ib_mad *query, struct ib_mad *reply,
			    const struct rs_rdma_traffic *traffic)
{
	void *data = ((struct ib_pma_mad *)reply)->data;
	struct ib_pma_portcounters_ext *counters = data;
	struct ib_class_port_info *info = data;

	if (query->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	} else if (query->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT) {
		/* Data is counted in words of four bytes. */
		counters->port_xmit_data = cpu_to_be64(traffic->sent_bytes / 4);
		counters->port_rcv_data = cpu_to_be64(traffic->received_bytes / 4);
		counters->port_xmit_packets = cpu_to_be64(traffic->sent_packets);
		counters->port_rcv_packets = cpu_to_be64(traffic->received_packets);
	} else {
		return IB_MAD_RESULT_SUCCESS;
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

struct nlattr *rs_rdma_details_start(struct sk_buff *message)
{
	return nla_nest_start_noflag(message, RDMA_NLDEV_ATTR_DRIVER);
}

void rs_rdma_details_end(struct sk_buff *message, struct nlattr *table)
{
	nla_nest_end(message, table);
}

struct ib_udata *rs_rdma_bundle_udata(struct uverbs_attr_bundle *bundle)
{
	return bundle ? &bundle->driver_udata : NULL;
}

struct ib_ucontext *rs_rdma_udata_context(struct ib_udata *udata)
{
	return rdma_udata_to_uverbs_attr_bundle(udata)->context;
}

int rs_rdma_no_udata_io(struct ib_udata *udata)
{
	return ib_no_udata_io(udata);
}

/* Whether the range is whole pages of one memory BAR of the device. */
bool rs_rdma_is_bar_range(struct ib_device *ibdev, u64 phys, size_t len)
{
	struct pci_dev *pdev = to_pci_dev(ibdev->dma_device);
	u64 last;

	if (!len || !PAGE_ALIGNED(phys | len) || check_add_overflow(phys, len - 1, &last))
		return false;

	for (int bar = 0; bar < PCI_STD_NUM_BARS; bar++)
		if (pci_resource_flags(pdev, bar) & IORESOURCE_MEM &&
		    phys >= pci_resource_start(pdev, bar) && last <= pci_resource_end(pdev, bar))
			return true;
	return false;
}

/*
 * All contexts share the device file, in which their entries' offsets overlap. So an area of a BAR
 * is filed under its physical address, beyond every entry's offset.
 */
static pgoff_t bar_pgoff(u64 phys)
{
	return BIT_ULL(32) + PHYS_PFN(phys);
}

int rs_rdma_mmap_io_wc(struct ib_ucontext *context, struct vm_area_struct *vma, u64 phys,
		       struct rdma_user_mmap_entry *entry)
{
	vma->vm_pgoff = bar_pgoff(phys);
	return rdma_user_mmap_io(context, vma, PHYS_PFN(phys), entry->npages * PAGE_SIZE,
				 pgprot_writecombine(vma->vm_page_prot), entry);
}

struct file *rs_rdma_area_file(struct vm_area_struct *vma)
{
	return vma->vm_file;
}

void rs_rdma_empty_area(struct vm_area_struct *vma)
{
	zap_special_vma_range(vma, vma->vm_start, vma->vm_end - vma->vm_start);
}

void rs_rdma_unmap_bar(struct file *file, u64 phys, size_t len)
{
	unmap_mapping_range(file->f_mapping, (loff_t)bar_pgoff(phys) << PAGE_SHIFT, len, 1);
}

void *rs_rdma_current_mm(void)
{
	return current->mm;
}

static int fill_area(struct vm_area_struct *vma, unsigned long pfn)
{
	/* Keeps faults out, which would put the dummy page back. */
	vma_start_write(vma);
	rs_rdma_empty_area(vma);
	for (unsigned long at = vma->vm_start; at < vma->vm_end; at += PAGE_SIZE)
		if (vmf_insert_pfn_prot(vma, at, pfn++, vma->vm_page_prot) & VM_FAULT_ERROR)
			return -ENOMEM;
	return 0;
}

/* Fills each area of the current process that maps a part of the range through the file. */
int rs_rdma_restore_bar(struct file *file, u64 phys, size_t len)
{
	pgoff_t first = bar_pgoff(phys), end = first + PHYS_PFN(len);
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	VMA_ITERATOR(areas, mm, 0);
	int err = 0;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	for_each_vma(areas, vma) {
		/* The core does not track an area without private data, so could not revoke it. */
		if (vma->vm_file != file || !vma->vm_private_data ||
		    vma->vm_pgoff < first || vma->vm_pgoff + vma_pages(vma) > end)
			continue;
		err = fill_area(vma, PHYS_PFN(phys) + vma->vm_pgoff - first);
		if (err)
			break;
	}
	mmap_write_unlock(mm);
	return err;
}

bool rs_rdma_may_use_reserves(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);
}

int rs_rdma_mmap_page(struct vm_area_struct *vma, u64 *page)
{
	return vm_insert_page(vma, vma->vm_start, virt_to_page(page));
}

/* The lookup finds an entry only at its first page, and only if it has not been removed. */
void rs_rdma_mmap_remove_all(struct ib_ucontext *context)
{
	struct rdma_user_mmap_entry *entry;
	unsigned long index;

	xa_for_each(&context->mmap_xa, index, entry) {
		entry = rdma_user_mmap_entry_get_pgoff(context, index);
		if (entry) {
			rdma_user_mmap_entry_remove(entry);
			rdma_user_mmap_entry_put(entry);
		}
	}
}

u64 *rs_rdma_page_new(void)
{
	return (u64 *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
}

void rs_rdma_page_get(u64 *page)
{
	get_page(virt_to_page(page));
}

void rs_rdma_page_put(u64 *page)
{
	free_page((unsigned long)page);
}

struct ib_umem *rs_rdma_umem_get(struct ib_device *ibdev, unsigned long address, size_t len,
				 int access)
{
	return ib_umem_get_va(ibdev, address, len, access);
}

int rs_rdma_umem_copy_to(struct ib_umem *umem, size_t offset, const void *from, size_t len)
{
	struct sg_table *pages = &umem->sgt_append.sgt;

	if (!umem->writable || offset > umem->length || len > umem->length - offset)
		return -EINVAL;
	sg_pcopy_from_buffer(pages->sgl, pages->orig_nents, from, len, offset + ib_umem_offset(umem));
	return 0;
}

/* Maps all pages of writable memory, from the start of the first. */
void *rs_rdma_umem_map(struct ib_umem *umem)
{
	struct sg_page_iter iter;
	struct page **pages;
	unsigned int count = 0;
	void *start;

	if (!umem->writable || ib_umem_offset(umem))
		return NULL;
	pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return NULL;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		pages[count++] = sg_page_iter_page(&iter);
	start = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return start;
}

void rs_rdma_umem_unmap(void *start)
{
	vunmap(start);
}

void rs_rdma_umem_blocks_start(struct ib_block_iter *iter, struct ib_umem *umem,
			       unsigned long page_size)
{
	__rdma_umem_block_iter_start(iter, umem, page_size);
}

size_t rs_rdma_umem_block_count(struct ib_umem *umem, unsigned long page_size)
{
	return ib_umem_num_dma_blocks(umem, page_size);
}

u32 rs_rdma_gid_network_type(const struct ib_gid_attr *attr)
{
	return rdma_gid_attr_network_type(attr);
}

u16 rs_rdma_udp_sport(u32 flow_label, u32 local_qpn, u32 remote_qpn)
{
	return rdma_get_udp_sport(flow_label, local_qpn, remote_qpn);
}
