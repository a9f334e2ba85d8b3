//! An accelerator that runs each launch on the reference interpreter and on other accelerators,
//! and ends the run at the first difference.

use baf_runtime::{
    Accelerator, Array, ArrayId, KernelId, Launch, LaunchError, Memory, OwnedArrays, Primitives,
    Software, Statistics,
};
use jubi_ir::{Const, Data, Diagnostic, Fault, Kernel, OptLevel, error};

use crate::difference::indices;

pub struct Lockstep {
    pub contenders: Vec<Contender>,
    kernels: Vec<Kernel>,
    totals: Vec<Const>,
    /// For the primitives, which the interpreter does not have.
    cores: Software,
}

pub struct Contender {
    pub name: &'static str,
    pub agreed: u64,
    /// Why it could not run some kernel.
    pub refusals: Vec<Diagnostic>,
    accelerator: Box<dyn Accelerator>,
    /// Its own name for each kernel that it accepted.
    loaded: Vec<Option<KernelId>>,
}

/// The data after a launch, unless it faulted.
type Outcome = Result<Data, Fault>;

impl Contender {
    pub fn new(name: &'static str, accelerator: impl Accelerator + 'static) -> Contender {
        Contender {
            name,
            agreed: 0,
            refusals: Vec::new(),
            accelerator: Box::new(accelerator),
            loaded: Vec::new(),
        }
    }

    /// Runs the launch on a copy of its arrays.
    fn attempt(&mut self, launch: Launch<'_>) -> Option<Outcome> {
        let (kernel, arrays) = (self.loaded[launch.kernel.0]?, OwnedArrays::copy_of(launch.arrays));
        let mut totals = launch.totals.to_vec();
        let mut ending = self
            .accelerator
            .send(Launch { kernel, arrays: &arrays, ..launch })
            .and_then(|()| self.accelerator.receive(&mut totals));
        if self.accelerator.memory() == Memory::Separate {
            for array in arrays.iter() {
                ending = ending.and(self.accelerator.fetch(array));
                self.accelerator.forget(array.id());
            }
        }
        match ending {
            Ok(()) => Some(Ok(data_of(Launch { arrays: &arrays, totals: &totals, ..launch }))),
            Err(LaunchError::Fault(fault)) => Some(Err(fault)),
            Err(LaunchError::Refused(reasons)) => {
                self.loaded[launch.kernel.0] = None;
                self.refusals.extend(reasons.into_iter().take(1));
                None
            }
        }
    }
}

impl Lockstep {
    pub fn new(contenders: Vec<Contender>) -> Lockstep {
        Lockstep {
            contenders,
            kernels: Vec::new(),
            totals: Vec::new(),
            cores: Software::new(1, OptLevel::O2),
        }
    }
}

impl Accelerator for Lockstep {
    fn memory(&self) -> Memory {
        Memory::Shared
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        for contender in &mut self.contenders {
            let loaded = contender.accelerator.load(kernel);
            contender.loaded.push(
                loaded
                    .map_err(|reasons| contender.refusals.extend(reasons.into_iter().take(1)))
                    .ok(),
            );
        }
        self.kernels.push(kernel.clone());
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        let kernel = &self.kernels[launch.kernel.0];
        let mut data = data_of(launch);
        let expected = jubi_ir::interpret(kernel, &mut data).map(|()| data);
        for contender in &mut self.contenders {
            let Some(found) = contender.attempt(launch) else { continue };
            if let Some(difference) = difference(kernel, &found, &expected) {
                let message = format!(
                    "in kernel `{}`, {} differs from the interpreter: {difference}",
                    kernel.name, contender.name
                );
                let remedy = "this is a fault in jubic, not in the program; please report it with this source";
                return Err(LaunchError::Refused(vec![error(
                    "J0590",
                    message,
                    kernel.span.opening(),
                    remedy,
                )]));
            }
            contender.agreed += 1;
        }
        let data = expected?;
        launch
            .arrays
            .iter()
            .zip(data.buffers.values())
            .for_each(|(array, contents)| array.write(contents));
        self.totals = data.totals.values().copied().collect();
        Ok(())
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        totals.iter_mut().zip(&self.totals).for_each(|(total, &value)| *total = value);
        Ok(())
    }

    fn primitives(&mut self) -> Option<&mut dyn Primitives> {
        self.cores.primitives()
    }

    fn fetch(&mut self, _: &Array) -> Result<(), LaunchError> {
        Ok(())
    }

    fn forget(&mut self, _: ArrayId) {}

    fn statistics(&self) -> Statistics {
        Statistics::new()
    }
}

pub fn data_of(launch: Launch<'_>) -> Data {
    let buffers = launch.arrays.iter().map(Array::read).collect();
    Data {
        uniforms: launch.uniforms.to_vec(),
        buffers,
        totals: launch.totals.iter().copied().collect(),
    }
}

/// The first element, total or fault in which two outcomes differ.
fn difference(kernel: &Kernel, found: &Outcome, expected: &Outcome) -> Option<String> {
    let (Ok(found), Ok(expected)) = (found, expected) else {
        let ending = |outcome: &Outcome| {
            outcome
                .as_ref()
                .map_or_else(|fault| fault.to_diagnostic().message, |_| "no fault".to_owned())
        };
        return (found != expected)
            .then(|| format!("it has {}, not {}", ending(found), ending(expected)));
    };
    let element = kernel.buffers.iter().find_map(|(id, buffer)| {
        let (position, (&a, &b)) = found.buffers[id]
            .iter()
            .zip(&expected.buffers[id])
            .enumerate()
            .find(|(_, (a, b))| a != b)?;
        let size = |&extent| kernel.size(extent, &expected.uniforms) as u32;
        let indices = indices(position, &Vec::from_iter(buffer.extents.iter().map(size)));
        let indices: String = indices.iter().map(|index| format!("[{index}]")).collect();
        Some((
            format!("{}{indices}", buffer.name),
            Const::from_element(buffer.element, a),
            Const::from_element(buffer.element, b),
        ))
    });
    let mut totals = kernel
        .totals
        .iter()
        .map(|(id, total)| (total.name.clone(), found.totals[id], expected.totals[id]));
    let (name, found, expected) = element.or_else(|| totals.find(|(_, a, b)| a != b))?;
    Some(format!("`{name}` is {found}, not {expected}"))
}

#[cfg(test)]
mod tests {
    use baf_runtime::{LIBRARY, Software};
    use jubi_ir::{OptLevel, Sources};

    use super::*;

    fn kernel(statement: &str) -> Kernel {
        let mut sources = Sources::new();
        let file = sources.add(
            "k.ubi".to_owned(),
            format!("final int NPE = 4;\nin int a;\nint w[NPE][3];\n{statement}\n"),
        );
        jubi_splitter::ubi::read(&mut sources, file, LIBRARY, None).unwrap().0
    }

    #[test]
    fn a_target_that_computes_something_else_is_named_with_the_first_element() {
        let mut wrong = Contender::new("planted", Software::new(1, OptLevel::O2));
        let mistaken = wrong.accelerator.load(&kernel("w[1] = a + (pe > 1 ? 7 : pe);")).unwrap();
        let mut lockstep =
            Lockstep::new(vec![Contender::new("sound", Software::new(1, OptLevel::O2)), wrong]);
        let id = lockstep.load(&kernel("w[1] = a + pe;")).unwrap();
        lockstep.contenders[1].loaded[id.0] = Some(mistaken);

        let arrays =
            OwnedArrays::new([(jubi_ir::Scalar::Int, vec![4]), (jubi_ir::Scalar::Int, vec![4, 3])]);
        let launch = Launch { kernel: id, uniforms: &[], arrays: &arrays, totals: &[] };
        let Err(LaunchError::Refused(reports)) = lockstep.send(launch) else {
            panic!("the difference went unnoticed")
        };
        assert!(
            reports[0]
                .message
                .ends_with("planted differs from the interpreter: `w[2][1]` is 7, not 2"),
            "{reports:?}"
        );
        assert_eq!(lockstep.contenders[0].agreed, 1);
    }
}
