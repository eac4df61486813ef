//! What this machine has.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::parallel::Workers;
use crate::record::Machine;

pub fn describe(workers: Workers) -> Machine {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    Machine {
        system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        cpu: system.cpus().first().map(|cpu| cpu.brand().trim().to_owned()).unwrap_or_default(),
        cores: Workers::default().count(),
        threads: workers.count(),
        memory_bytes: memory(),
    }
}

/// The most memory that this process may use: the machine's, its container's, or its own limit.
pub fn memory() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    let own = rustix::process::getrlimit(rustix::process::Resource::As).current;
    [container, own].into_iter().flatten().fold(system.total_memory(), u64::min)
}

/// The processor time that this thread has used. Unlike the clock, it leaves out time given to other programs.
pub fn thread_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
