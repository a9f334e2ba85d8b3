//! Ubicom against the interpreter over runs of launches, and what crosses the link in them.

mod chips;
mod contents;
mod layouts;

use fastrand::Rng;
use jubi_ir::{Const, Data, Kernel, OptLevel, Range, Sources, interpret, random};
use ubi_asm::Chip;

use super::{Chips, Ubicom};
use crate::{Accelerator, Array, Figure, KernelId, Launch, LaunchError, OwnedArrays};

/// A kernel with arrays of its own, and what the interpreter says that they hold.
struct Client {
    kernel: Kernel,
    id: KernelId,
    arrays: OwnedArrays,
    expected: Data,
}

impl Client {
    fn new(ubicom: &mut Ubicom, (mut kernel, expected): (Kernel, Data)) -> Client {
        // These would hold for the first launch only.
        kernel.buffers.values_mut().for_each(|buffer| buffer.initial_range = None);
        let id = ubicom.load(&kernel).unwrap();
        Client { arrays: OwnedArrays::holding(&kernel, &expected), kernel, id, expected }
    }

    /// One whose arrays hold both limits of their types, so that nothing is gained by their ranges.
    fn with_limits(ubicom: &mut Ubicom, text: &str) -> Client {
        let (kernel, mut data) = read(text);
        for (buffer, values) in kernel.buffers.values().zip(data.buffers.values_mut()) {
            let Range { min, max } = Range::of_scalar(buffer.element);
            values[..2].copy_from_slice(&[min, max]);
        }
        Client::new(ubicom, (kernel, data))
    }

    fn launch(&mut self, ubicom: &mut Ubicom) -> Result<(), LaunchError> {
        let Data { uniforms, totals, .. } = &self.expected;
        let mut totals: Vec<Const> = totals.values().copied().collect();
        let launch = Launch { kernel: self.id, uniforms, arrays: &self.arrays, totals: &totals };
        let outcome = ubicom.send(launch).and_then(|()| ubicom.receive(&mut totals));
        if !matches!(outcome, Err(LaunchError::Refused(_))) {
            let expected = interpret(&self.kernel, &mut self.expected).map_err(LaunchError::Fault);
            assert_eq!(outcome, expected, "{}", self.kernel);
        }
        outcome.inspect(|()| assert!(self.expected.totals.values().eq(&totals), "{}", self.kernel))
    }

    /// The link cycles of one launch, apart from the fixed cost of starting it.
    fn traffic(&mut self, ubicom: &mut Ubicom) -> u64 {
        let before = count(ubicom, "chip.link_cycles");
        self.launch(ubicom).unwrap();
        count(ubicom, "chip.link_cycles") - before - u64::from(Chip::default().launch_cycles)
    }

    fn check_arrays(&self, ubicom: &mut Ubicom) {
        for (array, expected) in self.arrays.iter().zip(self.expected.buffers.values()) {
            ubicom.fetch(array).unwrap();
            assert_eq!(&array.read(), expected, "{}", self.kernel);
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.arrays.swap(a, b);
        self.expected.buffers.values_mut().into_slice().swap(a, b);
    }

    /// Changes an array on the host, in the steps that the runtime takes.
    fn edit(&mut self, ubicom: &mut Ubicom, position: usize, edit: impl FnOnce(&mut [i64])) {
        let values = self.expected.buffers.values_mut().nth(position).unwrap();
        let array = &self.arrays[position];
        ubicom.fetch(array).unwrap();
        ubicom.forget(array.id());
        edit(values);
        array.write(values);
    }
}

fn read(text: &str) -> (Kernel, Data) {
    let mut sources = Sources::new();
    let file = sources.add("test.ubi".into(), text.into());
    jubi_splitter::ubi::read(&mut sources, file, crate::LIBRARY, None).unwrap()
}

fn count(ubicom: &Ubicom, name: &str) -> u64 {
    let Figure::Count(count) = ubicom.statistics()[name] else { panic!("{name} is not a count") };
    count
}

fn ubicom(chip: Chip) -> Ubicom {
    Ubicom::new(chip, OptLevel::O2, None)
}

fn code_of(outcome: Result<(), LaunchError>) -> String {
    let Err(LaunchError::Refused(errors)) = outcome else { panic!("it ended with {outcome:?}") };
    errors[0].code.clone().unwrap()
}

const BUMP: &str = "final int NPE = 100; int a[NPE]; in short b[NPE]; a += b + pe;";

#[test]
fn an_array_crosses_the_link_only_when_the_other_side_touches_it() {
    let ubicom = &mut ubicom(Chip::default());
    let mut client = Client::with_limits(ubicom, BUMP);
    assert!(client.traffic(ubicom) > 300);
    assert_eq!(client.traffic(ubicom), 0);
    client.edit(ubicom, 1, |b| b[7] = 5);
    assert_eq!(client.traffic(ubicom), 100);

    let before = count(ubicom, "chip.link_cycles");
    client.check_arrays(ubicom);
    client.check_arrays(ubicom);
    assert_eq!(count(ubicom, "chip.link_cycles") - before, 200);
    assert_eq!(client.traffic(ubicom), 0);
}

#[test]
fn an_array_is_not_sent_if_the_kernel_replaces_all_of_it() {
    for (statement, words) in [("c = pe;", 0), ("if (pe > 0) c = pe;", 200)] {
        let ubicom = &mut ubicom(Chip::default());
        let text = format!("final int NPE = 100; out int c[NPE]; {statement}");
        let mut client = Client::with_limits(ubicom, &text);
        client.launch(ubicom).unwrap();
        client.edit(ubicom, 0, |c| c.fill(-1));
        assert_eq!(client.traffic(ubicom), words);
        client.check_arrays(ubicom);
    }
}

#[test]
fn kernels_share_the_arrays_that_they_lay_out_alike() {
    let ubicom = &mut ubicom(Chip::default());
    let mut client = Client::new(ubicom, read(BUMP));
    let mut other = Client::new(ubicom, read(&BUMP.replace("+=", "^=")));
    for round in 0..6 {
        let traffic = client.traffic(ubicom);
        assert_eq!(traffic == 0, round >= 2, "round {round} moves {traffic} words");
        std::mem::swap(&mut client.kernel, &mut other.kernel);
        std::mem::swap(&mut client.id, &mut other.id);
    }
    client.check_arrays(ubicom);
}

#[test]
fn swapped_arrays_need_no_compilation_and_their_listeners_are_loaded_once() {
    let ubicom = &mut ubicom(Chip::default());
    let text = "final int NPE = 150; in shared boolean before[NPE]; boolean after[NPE];
        in short source[NPE][2];
        after = before[source[0]] ^ before[source[1]];";
    let mut client = Client::new(ubicom, read(text));
    client.edit(ubicom, 0, |before| before[3] = 1);
    client.edit(ubicom, 2, |source| source.iter_mut().zip(0..).for_each(|(s, n)| *s = n * 7 % 150));
    for step in 0..8 {
        let traffic = client.traffic(ubicom);
        assert_eq!(traffic == 0, step >= 2, "step {step} moves {traffic} words");
        client.swap(0, 1);
    }
    assert_eq!(count(ubicom, "chip.compilations"), 1);

    client.edit(ubicom, 2, |source| source.reverse());
    assert!(client.traffic(ubicom) >= 300);
    client.edit(ubicom, 2, |source| source[201] = 150);
    assert!(
        matches!(client.launch(ubicom), Err(LaunchError::Fault(fault)) if fault.iteration == 100)
    );
}

#[test]
fn a_gather_is_sent_again_only_when_its_source_or_its_index_changes() {
    let ubicom = &mut ubicom(Chip::default());
    let text =
        "final int NPE = 40; in shared short t[9]; in byte at[NPE]; short c[NPE]; c += t[at];";
    let mut client = Client::with_limits(ubicom, text);
    client.edit(ubicom, 1, |at| at[..2].copy_from_slice(&[0, 8]));
    client.launch(ubicom).unwrap();
    assert_eq!(client.traffic(ubicom), 0);
    client.edit(ubicom, 0, |t| t.copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8, 9]));
    assert_eq!(client.traffic(ubicom), 40);
    client.edit(ubicom, 1, |at| at[5] = 8);
    assert_eq!(client.traffic(ubicom), 40);
    client.check_arrays(ubicom);
}

#[test]
fn sizes_that_change_at_every_launch_are_compiled_for_only_a_few_times() {
    for (resize_arrays, chips) in [(false, 1), (true, 1), (false, 2), (true, 4)] {
        let ubicom = &mut ubicom(Chip { pes: 16 / chips, ..Chip::default() })
            .on_chips(Chips { count: chips, threads: 1 });
        let (mut kernel, data) =
            read("final int NPE = 300; uniform int n; int a[NPE]; a += n * pe;");
        kernel.count = kernel.uniforms[0].value.into();
        if resize_arrays {
            kernel.buffers.values_mut().for_each(|buffer| buffer.extents[0] = kernel.count);
        }
        let mut client = Client::new(ubicom, (kernel, data));
        for n in (0..=300).chain((0..300).rev().step_by(7)) {
            client.expected.uniforms[0] = Const::I32(n);
            if resize_arrays {
                client.arrays.iter().map(Array::id).for_each(|array| ubicom.forget(array));
                client.expected.buffers.values_mut().for_each(|a| a.resize(n as usize, 9));
                client.arrays = OwnedArrays::holding(&client.kernel, &client.expected);
            }
            client.launch(ubicom).unwrap();
            client.check_arrays(ubicom);
        }
        // Three exact sizes, then 1, 2, 4, 8, 16 and 32 passes.
        assert_eq!(count(ubicom, "chip.compilations"), 9);
    }
}

#[test]
fn random_kernels_take_turns_in_a_small_sram() {
    let (mut evicting, mut launches) = (0, 0);
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let chip = Chip { pes: 16, sram_kib: 6, ..Chip::default() };
        let ubicom = &mut Ubicom::new(chip, [OptLevel::O0, OptLevel::O2][rng.usize(..2)], None)
            .on_chips(Chips { count: [1, 1, 2, 3, 7][seed as usize % 5], threads: 2 });
        let options = random::Options {
            floats: false,
            uniform_sizes: true,
            counts: vec![5, 33, 60],
            ..random::Options::default()
        };
        let kernels = (0..8).map(|n| random::kernel(seed * 8 + n, &options));
        let mut clients: Vec<Client> = kernels.map(|kernel| Client::new(ubicom, kernel)).collect();
        let words =
            clients.iter().flat_map(|client| client.expected.buffers.values()).map(Vec::len);
        evicting += usize::from(words.sum::<usize>() > 6 * 512);
        for _ in 0..40 {
            let turn = rng.usize(..clients.len());
            let client = &mut clients[turn];
            match rng.u8(..6) {
                0 => client.check_arrays(ubicom),
                1 => client.edit(ubicom, rng.usize(..client.arrays.len()), <[i64]>::reverse),
                _ if client.launch(ubicom).is_ok() => launches += 1,
                // After a fault the arrays hold nothing in particular.
                _ => {
                    client.arrays.iter().for_each(|array| ubicom.forget(array.id()));
                    client.arrays = OwnedArrays::holding(&client.kernel, &client.expected);
                }
            }
        }
        clients.iter().for_each(|client| client.check_arrays(ubicom));
    }
    assert!(evicting > 15 && launches > 400, "{evicting} runs evict, with {launches} launches");
}

#[test]
fn a_launch_that_does_not_fit_or_does_not_end_is_refused() {
    let small = &mut ubicom(Chip { sram_kib: 1, ..Chip::default() });
    let mut client = Client::with_limits(small, &BUMP.replace("100", "200"));
    assert_eq!(code_of(client.launch(small)), "J0402");

    let limited = &mut Ubicom::new(Chip::default(), OptLevel::O2, Some(10_000));
    let text = "final int NPE = 4; int a[NPE]; while (a != 1) a += 2;";
    assert_eq!(code_of(Client::new(limited, read(text)).launch(limited)), "J0520");
}
