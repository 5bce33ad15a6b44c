// SPDX-License-Identifier: GPL-2.0-only

//! The cable between the guests. Each end is a UNIX stream of frames, each behind its length.

use anyhow::{Context, Result};
use std::{
    fs::File,
    io::{self, BufReader, Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    sync::{mpsc, Arc, Mutex},
    thread,
    time::UNIX_EPOCH,
};

/// Frames that wait for an end that is not reading. Later ones are lost, as in a switch.
const QUEUE_FRAMES: usize = 16384;
const MAX_FRAME: u32 = 1 << 17;

/// Listens on both ends. What is sent to an end that nobody joins is lost.
pub fn connect(ends: [PathBuf; 2], pcap: Option<&Path>) -> Result<()> {
    let capture = pcap.map(Capture::create).transpose()?.map(Arc::new);
    let (to_first, for_first) = mpsc::sync_channel::<Vec<u8>>(QUEUE_FRAMES);
    let (to_second, for_second) = mpsc::sync_channel(QUEUE_FRAMES);
    let queues = [(for_first, to_second), (for_second, to_first)];

    for (path, (incoming, other_end)) in ends.iter().zip(queues) {
        let listener = UnixListener::bind(path)?;
        let capture = capture.clone();
        thread::spawn(move || -> io::Result<()> {
            let (mut stream, _) = listener.accept()?;
            let mut reader = BufReader::with_capacity(1 << 16, stream.try_clone()?);
            thread::spawn(move || incoming.iter().try_for_each(|m| stream.write_all(&m)));
            loop {
                let message = read_message(&mut reader)?;
                if let Some(Err(error)) = capture.as_ref().map(|c| c.record(&message[4..])) {
                    eprintln!("lab: cannot write the capture: {error}");
                    std::process::exit(2);
                }
                let _ = other_end.try_send(message);
            }
        });
    }
    Ok(())
}

/// Reads one frame, with its length in front.
fn read_message(reader: &mut BufReader<UnixStream>) -> io::Result<Vec<u8>> {
    let mut prefix = [0; 4];
    reader.read_exact(&mut prefix)?;
    let length = u32::from_be_bytes(prefix);
    if length > MAX_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = prefix.to_vec();
    message.resize(4 + length as usize, 0);
    reader.read_exact(&mut message[4..])?;
    Ok(message)
}

/// A pcap file, complete after every frame so that it is of use when a run hangs.
struct Capture(Mutex<File>);

impl Capture {
    fn create(path: &Path) -> Result<Self> {
        const MAGIC: u32 = 0xa1b2_c3d4;
        const VERSION_2_4: u32 = 2 | (4 << 16);
        const ETHERNET: u32 = 1;

        let header = [MAGIC, VERSION_2_4, 0, 0, MAX_FRAME, ETHERNET];
        let mut file = File::create(path).with_context(|| format!("--pcap {}", path.display()))?;
        file.write_all(header.map(u32::to_le_bytes).as_flattened())?;
        Ok(Self(Mutex::new(file)))
    }

    fn record(&self, frame: &[u8]) -> io::Result<()> {
        let mut file = self.0.lock().expect("no writer panics");
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let length = frame.len() as u32;
        let header = [now.as_secs() as u32, now.subsec_micros(), length, length];
        file.write_all(&[header.map(u32::to_le_bytes).as_flattened(), frame].concat())
    }
}
