// SPDX-License-Identifier: GPL-2.0-only

//! A guest's virtual hardware and kernel command line.

use crate::{
    guest::{Plan, Role},
    options::{Driver, Kernel, Options},
    process,
};
use std::{path::Path, process::Command, thread};

/// Where the adapter appears: behind both levels of the PCIe switch.
pub fn adapter_address(options: &Options) -> &'static str {
    match options.root_port {
        true => "0000:03:00.0",
        false => "0000:02:00.0",
    }
}

pub fn command<'a>(plan: &Plan, shares: impl Iterator<Item = &'a str>) -> Command {
    let mut qemu = process::command("qemu-system-x86_64");
    qemu.arg("-kernel").arg(plan.kernel_folder.join("vmlinuz"));
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot"]);
    let mut set = |option: &str, value: &str| {
        qemu.args([option, value]);
    };

    set("-display", "none");
    set("-accel", accelerator(plan.cpus()));
    if let (Some(plugin), Role::Main) = (&plan.options.plugin, plan.role) {
        set("-plugin", plugin);
    }
    // With these features Linux copies by `rep movsb`, which is emulated a byte at a time. A plugin
    // has to count the instructions that a real host would run.
    match plan.options.plugin {
        Some(_) => set("-cpu", "max,la57=off"),
        None => set("-cpu", "max,la57=off,erms=off,fsrm=off,fsrs=off"),
    }
    set("-smp", &plan.cpus().to_string());
    set(
        "-machine",
        "q35,memory-backend=ram,sata=off,smbus=off,i8042=off",
    );
    if plan.options.high_memory {
        // Linux allocates from the highest memory first.
        set("-machine", "max-ram-below-4g=256M");
    }
    // The model and the file servers map guest memory.
    let size = plan.options.memory;
    set(
        "-object",
        &format!("memory-backend-memfd,id=ram,size={size}G,share=on"),
    );
    set("-append", &kernel_arguments(plan));
    let console = escape(&plan.log("console"));
    set("-chardev", &format!("file,id=console,path={console}"));
    set("-serial", "chardev:console");
    if plan.kernel.is_checked() {
        set("-device", "intel-iommu,caching-mode=on,intremap=off");
    }

    let chardev = |id: &str| format!("socket,id={id},path={}", escape(&plan.socket(id)));
    set("-device", "virtio-serial-pci,max_ports=3");
    for port in ["control", "output"] {
        set("-chardev", &chardev(port));
        set(
            "-device",
            &format!("virtserialport,chardev={port},name={port}"),
        );
    }
    for tag in shares {
        set("-chardev", &chardev(tag));
        set(
            "-device",
            &format!("vhost-user-fs-pci,chardev={tag},tag={tag}"),
        );
    }

    if plan.driver.needs_adapter() {
        // Linux allows PCIe atomics behind a switch, but not behind QEMU's root port.
        if plan.options.root_port {
            set("-device", "pcie-root-port,id=root,chassis=2,hotplug=off");
            set("-device", "x3130-upstream,id=upstream,bus=root");
        } else {
            set("-device", "x3130-upstream,id=upstream");
        }
        // The functions of a card share its link, which matters only where errors are reported.
        let is_one_card = plan.options.root_port && plan.options.same_chip.is_some();
        for (index, adapter) in plan.adapters().enumerate() {
            let (slot, function) = if is_one_card { (0, index) } else { (index, 0) };
            if function == 0 {
                let port = format!("id=downstream{slot},bus=upstream,chassis=1,slot={slot}");
                set("-device", &format!("xio3130-downstream,{port},hotplug=off"));
            }
            let socket = plan.socket(&adapter.qualify("adapter"));
            set(
                "-device",
                &format!(
                    r#"{{"driver":"vfio-user-pci","bus":"downstream{slot}","addr":"0.{function}","multifunction":{is_one_card},"x-msg-timeout":60000,"socket":{{"type":"unix","path":"{}"}}}}"#,
                    socket.display()
                ),
            );
        }
    } else {
        let (wire, mac) = (escape(&plan.socket("wire")), plan.role.mac());
        set(
            "-netdev",
            &format!("stream,id=wire,addr.type=unix,addr.path={wire}"),
        );
        set(
            "-device",
            &format!("virtio-net-pci,netdev=wire,mac={mac},romfile="),
        );
    }
    qemu
}

/// With more CPU threads than the host has cores, one has been seen to run a breakpoint that the
/// guest's kernel had already patched away. Two always run in parallel, so that drivers can race.
fn accelerator(cpus: u8) -> &'static str {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    match usize::from(cpus) > cores.max(2) {
        true => "tcg,thread=single",
        false => "tcg",
    }
}

fn kernel_arguments(plan: &Plan) -> String {
    let mut arguments = vec![
        "console=ttyS0 loglevel=5 printk.devkmsg=on oops=panic panic=-1 sysrq_always_enabled",
        // An emulated CPU is slow, and a busy host makes its clocks look broken.
        "mitigations=off nokaslr norandmaps cryptomgr.notests tsc=reliable no_timer_check nowatchdog",
        // Debian's kernel samples its memory 200 times a second, which blurs counts of instructions.
        "damon_stat.enabled=0",
        "root=root rootfstype=virtiofs ro",
    ];
    if plan.kernel.is_checked() {
        arguments.push("intel_iommu=on iommu.strict=1");
    }
    // KASAN has red zones of its own, and keeps freed objects out of use.
    if plan.kernel == Kernel::Debug {
        arguments.push("slab_debug=FZP");
    }
    if plan.options.high_memory {
        arguments.push("iommu.forcedac=1");
    }
    if plan.options.kdump {
        arguments.push("crashkernel=256M");
    }
    if plan.options.root_port {
        arguments.push("pcie_ports=native pcie_port_pm=off");
    }
    if plan.driver == Driver::C || plan.has_second_adapter() || plan.options.plugin.is_some() {
        // The C driver gives a DMAE command 20 ms of udelay(), and the host may keep the model
        // off the CPU for longer. This stretches udelay() as far as its arithmetic allows.
        // A plugin that counts instructions needs each ramrod to be answered within the spin.
        arguments.push("lpj=64000000");
    }
    arguments.push(r#"init=/bin/busybox -- sh -c "mount -t virtiofs lab /mnt && exec /mnt/init""#);
    arguments.join(" ")
}

/// A path as a value in a QEMU option list.
fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(',', ",,")
}
