//! The library's `native` methods.

mod arrays;
mod blocks;
mod copies;
mod data;
mod files;
mod input;
mod parallel;
mod picture;
mod platform;
mod report;
mod sites;
mod text;
mod trace;

pub(crate) use copies::{Copier, is_a, is_library};
use jubi_ir::host::ClassId;
use jubi_native::host::{Access, Object, Runtime, Stop, data_offset};
pub(crate) use trace::Places;

use crate::checkpoint::{commons, parcel};
use crate::run::Failure;
use crate::vm::Vm;

/// The result is in the low bytes of the word.
pub(crate) type Native = fn(&mut Vm, Arguments) -> Result<u64, Stop>;

pub(crate) fn named(name: &str) -> Native {
    // The compiler replaces the library's other natives with code.
    find(name).unwrap_or(|_, _| unreachable!("the library calls a native that nothing supplies"))
}

/// Whether a lowered program may call it.
pub(crate) fn is_supplied(name: &str) -> bool {
    find(name).is_some()
        || name.starts_with("Fiber.")
        || matches!(name, "String.copy" | "String.four")
}

/// Checkpoints hold programs that call these, so one that has been released keeps its meaning.
fn find(name: &str) -> Option<Native> {
    Some(match name {
        "Arrays.differing" => arrays::differing,
        "Class.idOf" => |_, arguments| Ok(arguments.object(0).class().as_u32().into()),
        "Class.name" | "Runtime.className" => text::class_name,
        "Clock.isReal" => |vm, _| Ok(vm.options.realtime.into()),
        "Clock.pause" => platform::pause,
        "Clock.wallTime" => platform::wall_time,
        "Commons.constant" => commons::constant,
        "Commons.export" => commons::export,
        "Commons.literal" => commons::literal,
        "Commons.numberOf" => commons::number_of,
        "Copies.copy" => copies::copy,
        "Copies.findUnserialisable" => copies::find_unserialisable,
        "Data.describe" => data::describe,
        "Data.fill" => data::fill,
        "Data.load" => data::load,
        "Data.locate" => data::locate,
        "Data.texts" => data::texts,
        "Double.digits" => text::digits,
        "Double.parse" => text::parse,
        "Fiber.describe" => trace::describe_blocked,
        "Fiber.looping" => trace::looping,
        "Input.read" => input::read,
        "Nodes.count" => |vm, _| Ok(vm.launcher.accelerators.nodes() as u64),
        "Object.duplicate" => arrays::duplicate,
        "Output.enabled" => |vm, _| Ok(vm.options.out.is_some().into()),
        "Output.writeData" => data::write,
        "Output.writePicture" => files::write_picture,
        "Output.writeText" => files::write_text,
        "Parallel.runCompact" => parallel::compact,
        "Parallel.runScan" => parallel::scan,
        "Parallel.runSort" => parallel::sort,
        "Parcel.fetch" => parcel::fetch,
        "Parcel.pack" => parcel::pack,
        "Parcel.store" => parcel::store,
        "Parcel.unpack" => parcel::unpack,
        "Picture.read" => picture::read,
        "PrintStream.write" => print,
        "Progress.show" => progress,
        "Radio.switchState" => platform::switch_ubidule,
        "Random.readSeed" => |vm, _| Ok(vm.options.seed as u64),
        "Report.addDots" => report::add_dots,
        "Report.addGrid" => report::add_grid,
        "Report.addNote" => report::add_note,
        "Report.addPoint" => report::add_point,
        "Report.addSpikes" => report::add_spikes,
        "Report.room" => report::room,
        "Runtime.fail" => fail,
        "Spy.addMessage" => report::add_message,
        "Spy.countMessage" => report::count_message,
        "Spy.isWatching" => |vm, _| Ok(vm.options.trace.is_some().into()),
        "Spy.write" => platform::trace,
        "String.literal" => text::literal,
        "System.copy" => arrays::copy,
        "System.exit" => exit,
        "System.identity" => |vm, arguments| Ok(vm.heap.identity(arguments.object(0)).into()),
        "Throwable.capture" => trace::capture,
        "Throwable.describe" => trace::describe,
        _ => return sites::find(name.strip_prefix("Port.")?),
    })
}

/// Of the types that the native declares, as the front end or [vetting](crate::checkpoint) has made
/// sure, and with no null. Any other condition on them is for the native to check, since a checkpoint
/// brings a library of its own.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a>(pub &'a [u64]);

impl<'a> Arguments<'a> {
    pub fn boolean(self, position: usize) -> bool {
        self.0[position] as u8 != 0
    }

    pub fn int(self, position: usize) -> i32 {
        self.0[position] as i32
    }

    fn long(self, position: usize) -> i64 {
        self.0[position] as i64
    }

    fn double(self, position: usize) -> f64 {
        f64::from_bits(self.0[position])
    }

    pub fn object(self, position: usize) -> Object {
        // SAFETY: the native declares a reference here.
        unsafe { Object::from_word(self.0[position]) }.expect("nulls have been refused")
    }

    /// The elements of an array of `T`, which is fetched if the accelerator has it.
    pub fn elements<T>(self, vm: &mut Vm, position: usize) -> Result<&'a [T], Stop> {
        let array = self.object(position);
        vm.claim(array, Access::Read)?;
        let data = array.at(data_offset(1)).cast();
        // SAFETY: the native declares such an array, which its caller keeps alive.
        Ok(unsafe { std::slice::from_raw_parts(data, array.length() as usize) })
    }

    /// The text of a `char[]`.
    fn text(self, vm: &mut Vm, position: usize) -> Result<String, Stop> {
        self.elements(vm, position).map(String::from_utf16_lossy)
    }

    /// Copies as much text as fits into a new `char[]`, and answers with its whole length.
    fn fill(self, position: usize, text: &str) -> u64 {
        let array = self.object(position);
        let data = array.at(data_offset(1)).cast::<u16>();
        // SAFETY: the native declares a `char[]`. An accelerator touches the host's data only within
        // a call that the runtime makes.
        let chars = unsafe { std::slice::from_raw_parts_mut(data, array.length() as usize) };
        chars.iter_mut().zip(text.encode_utf16()).for_each(|(to, unit)| *to = unit);
        text.encode_utf16().count() as u64
    }
}

impl Vm<'_> {
    /// For a native's result. The class is that of an array of `T`.
    pub(crate) fn new_array<T: Copy>(
        &mut self,
        class: ClassId,
        elements: &[T],
    ) -> Result<Object, Stop> {
        let length = i32::try_from(elements.len()).map_err(|_| Stop::OutOfMemory)?;
        let array = self.allocate(class, &[length as u32]).ok_or(Stop::OutOfMemory)?;
        // SAFETY: the array has that many elements of `T`.
        unsafe {
            array.at(data_offset(1)).cast::<T>().copy_from(elements.as_ptr(), elements.len())
        };
        Ok(array)
    }
}

/// A new `char[]` with `+` and the text, or `-` and why there is none.
fn answer(vm: &mut Vm, text: Result<String, String>) -> Result<u64, Stop> {
    let (sign, text) = text.map_or_else(|why| (b'-', why), |text| (b'+', text));
    let mut units = vec![u16::from(sign); text.len() + 2];
    let length = 1 + encoding_rs::mem::convert_str_to_utf16(&text, &mut units[1..]);
    vm.new_array(vm.machine.program().strings.chars_class, &units[..length]).map(Object::word)
}

fn print(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    vm.wait()?;
    let text = arguments.elements(vm, 1)?.get(..arguments.int(2) as usize);
    let text = text.ok_or_else(|| vm.misused("PrintStream.write"))?;
    let is_stdout = arguments.int(0) == 1;
    let printed = if is_stdout { vm.console.print(text) } else { vm.console.print_error(text) };
    printed.map(|()| 0).map_err(|error| vm.output_failed(error))
}

fn progress(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    (vm.progress)(arguments.long(0) as u64, arguments.long(1) as u64);
    Ok(0)
}

fn fail(vm: &mut Vm, _: Arguments) -> Result<u64, Stop> {
    vm.outcome = Err(Failure::Uncaught);
    Ok(0)
}

fn exit(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    Err(match arguments.int(0) {
        0 => Stop::Halt,
        status => vm.halt(Failure::Exit(status)),
    })
}
