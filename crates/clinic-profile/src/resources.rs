//! What a compiler has given a kernel.

use clinic_report::units;
use serde::{Deserialize, Serialize};

/// `None` where the driver does not tell. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub registers: Option<u64>,
    /// For each work-item: what does not fit its registers, and all that it keeps in memory.
    pub spills: Option<u64>,
    pub private_memory: Option<u64>,
    /// For each group, with that of the arguments.
    pub local_memory: Option<u64>,
}

impl Resources {
    /// Adds what NVIDIA's assembler says of `kernel` under `-cl-nv-verbose`.
    pub fn with_ptxas_log(self, log: &str, kernel: &str) -> Self {
        let mut entries = log.split("Compiling entry function ");
        let entry = entries.find(|entry| entry.starts_with(&format!("'{kernel}'")));
        let before = |unit| entry?.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
        Self {
            registers: before(" registers").or(self.registers),
            spills: before(" bytes spill stores").or(self.spills),
            private_memory: before(" bytes stack frame").or(self.private_memory),
            ..self
        }
    }

    /// A phrase for each resource that is known. Sizes of zero are left out.
    pub fn phrases(self) -> Vec<String> {
        let sizes = [
            (self.spills, "spilled"),
            (self.private_memory, "of private memory"),
            (self.local_memory, "of local memory"),
        ];
        let sizes = sizes.into_iter().filter_map(|(size, what)| {
            size.filter(|&size| size > 0).map(|size| format!("{} {what}", units::bytes(size)))
        });
        self.registers.map(|count| format!("{count} registers")).into_iter().chain(sizes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_has_its_own_part_of_the_log() {
        let entry = |name, stack, registers| {
            format!(
                "ptxas info    : Compiling entry function '{name}' for 'sm_90'\n\
             ptxas info    : Function properties for {name}\n\
             ptxas         .     {stack} bytes stack frame, 24 bytes spill stores, 28 bytes spill loads\n\
             ptxas info    : Used {registers} registers, used 0 barriers\n"
            )
        };
        let log = entry("sum2", 0, 12) + &entry("sum", 512, 255);
        let Resources { registers, spills, private_memory, .. } =
            Resources::default().with_ptxas_log(&log, "sum");
        assert_eq!([registers, spills, private_memory], [255, 24, 512].map(Some));
        assert_eq!(Resources::default().with_ptxas_log(&log, "su"), Resources::default());
    }
}
