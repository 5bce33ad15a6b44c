// SPDX-License-Identifier: GPL-2.0-only

//! Runs a function: one thread each for QEMU, the wire's two directions, control and time.

mod vfio;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Instant;

use zerocopy::IntoBytes;

pub use self::vfio::Socket;
use crate::adapter::Adapter;
use crate::function::Function;

/// No frame is longer, so a larger length means that the stream is out of step.
const MAX_FRAME: usize = 1 << 17;

struct Guarded {
    adapter: Adapter,
    /// When the timer thread will next look for work.
    alarm: Option<Instant>,
}

pub struct Shared {
    guarded: Mutex<Guarded>,
    alarm_moved: Condvar,
    /// The guest stands still during an access, so QEMU's thread goes before the others.
    guest_waits: AtomicBool,
}

impl Shared {
    pub fn start(adapter: Adapter) -> Arc<Self> {
        let shared = Arc::new(Self {
            guarded: Mutex::new(Guarded {
                adapter,
                alarm: None,
            }),
            alarm_moved: Condvar::new(),
            guest_waits: AtomicBool::new(false),
        });
        let timer = shared.clone();
        thread::spawn(move || timer.keep_time());
        shared
    }

    fn lock(&self) -> MutexGuard<'_, Guarded> {
        self.guarded.lock().expect("a panic ends the program")
    }

    fn lock_after_guest(&self) -> MutexGuard<'_, Guarded> {
        while self.guest_waits.load(Ordering::Relaxed) {
            thread::yield_now();
        }
        self.lock()
    }

    fn run<T>(&self, guarded: &mut Guarded, action: impl FnOnce(&mut Adapter) -> T) -> T {
        let now = Instant::now();
        guarded
            .adapter
            .engines()
            .for_each(|engine| engine.chip.now = now);
        let result = action(&mut guarded.adapter);
        guarded.adapter.settle();
        if let Some(due) = guarded.adapter.next_due() {
            if guarded.alarm.is_none_or(|alarm| due < alarm) {
                guarded.alarm = Some(due);
                self.alarm_moved.notify_one();
            }
        }
        result
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Adapter) -> T) -> T {
        self.run(&mut self.lock_after_guest(), action)
    }

    fn for_guest<T>(&self, action: impl FnOnce(&mut Adapter) -> T) -> T {
        self.guest_waits.store(true, Ordering::Relaxed);
        let mut guarded = self.lock();
        self.guest_waits.store(false, Ordering::Relaxed);
        self.run(&mut guarded, action)
    }

    fn keep_time(&self) {
        loop {
            let mut guarded = self.lock_after_guest();
            match guarded
                .alarm
                .map(|alarm| alarm.saturating_duration_since(Instant::now()))
            {
                None => drop(self.alarm_moved.wait(guarded)),
                Some(wait) if !wait.is_zero() => drop(self.alarm_moved.wait_timeout(guarded, wait)),
                Some(_) => {
                    guarded.alarm = None;
                    self.run(&mut guarded, |adapter| {
                        adapter.engines().for_each(Function::poll)
                    });
                }
            }
        }
    }

    /// Joins the port to a stream of frames, each after its length. If the far end goes away,
    /// the port is left with a dead cable.
    pub fn connect_wire(
        self: &Arc<Self>,
        stream: UnixStream,
        outgoing: Receiver<Vec<u8>>,
    ) -> io::Result<()> {
        let (shared, reader) = (
            self.clone(),
            BufReader::with_capacity(MAX_FRAME, stream.try_clone()?),
        );
        thread::spawn(move || shared.receive_frames(reader));
        let shared = self.clone();
        thread::spawn(move || shared.send_frames(stream, outgoing));
        Ok(())
    }

    fn send_frames(&self, mut stream: impl Write, outgoing: Receiver<Vec<u8>>) {
        for first in &outgoing {
            let (mut batch, mut count) = (Vec::new(), 0);
            for frame in [first].into_iter().chain(outgoing.try_iter()) {
                batch.extend((frame.len() as u32).to_be_bytes());
                batch.extend(frame);
                count += 1;
            }
            // A dead cable swallows frames.
            let _ = stream.write_all(&batch);
            self.with(|adapter| adapter.first.frames_sent(count));
        }
    }

    fn receive_frames(&self, mut stream: impl Read) -> io::Result<()> {
        let (mut length, mut buffer) = ([0; 4], vec![0; MAX_FRAME]);
        loop {
            stream.read_exact(&mut length)?;
            let Some(frame) = buffer.get_mut(..u32::from_be_bytes(length) as usize) else {
                eprintln!("qed-model: leaving the wire, which announces a frame of over {MAX_FRAME} bytes");
                return Ok(());
            };
            stream.read_exact(frame)?;
            self.with(|adapter| adapter.first.frame_from_wire(frame));
        }
    }

    /// Exchanges messages with the model of the chip's other function.
    pub fn connect_neighbour(self: &Arc<Self>, stream: UnixStream) -> io::Result<()> {
        let (sender, outgoing) = mpsc::channel();
        self.with(|adapter| adapter.first.join(sender));
        let (shared, mut reader) = (self.clone(), BufReader::new(stream.try_clone()?));
        thread::spawn(move || {
            let mut words = [0u32; 3];
            while reader.read_exact(words.as_mut_bytes()).is_ok() {
                shared.with(|adapter| adapter.first.handle_neighbour(words.into()));
            }
        });
        thread::spawn(move || {
            let mut records = outgoing.iter().map(<[u32; 3]>::from);
            records.try_for_each(|words| (&stream).write_all(words.as_bytes()))
        });
        Ok(())
    }

    pub fn serve_control(self: &Arc<Self>, listener: UnixListener) {
        let shared = self.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.answer_requests(&stream));
            }
        });
    }

    fn answer_requests(&self, mut stream: &UnixStream) -> io::Result<()> {
        for request in BufReader::new(stream).lines() {
            let request = request?;
            let reply = self.with(|adapter| adapter.control(&request)) + "\n";
            stream.write_all(reply.as_bytes())?;
        }
        Ok(())
    }
}
