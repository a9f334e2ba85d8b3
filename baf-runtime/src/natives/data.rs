//! The natives behind `Data`, and behind the data files of `Output`. All but `load` [`answer`].

use std::collections::hash_map::Entry;
use std::io;

use jubi_native::host::{Object, Stop};

use super::blocks::{self, Block};
use super::{Arguments, answer, files};
use crate::data::{self, Checked, Contents, Format, Heading, Sheet};
use crate::vm::Vm;

/// `(path, beside_source, like)`: a new `byte[]` with a sheet, or with `-` and why there is none.
pub(super) fn load(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let sheet = vm.read_input(arguments, data::MAX_FILE_BYTES, |path, bytes| {
        data::load(path, bytes).map_err(io::Error::other)
    })?;
    let answer = sheet.unwrap_or_else(|why| format!("-{why}").into_bytes());
    vm.new_array(arguments.object(2).class(), &answer).map(Object::word)
}

/// `(sheet)`
pub(super) fn describe(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let sheet = sheet(vm, arguments)?;
    answer(vm, sheet.map(|sheet| sheet.describe()))
}

/// `(sheet, column)`
pub(super) fn texts(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let sheet = sheet(vm, arguments)?;
    answer(vm, sheet.and_then(|sheet| sheet.texts(arguments.int(1) as usize)))
}

/// `(sheet, row, column)`
pub(super) fn locate(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [row, column] = [1, 2].map(|position| arguments.int(position) as u32 as usize);
    let sheet = sheet(vm, arguments)?;
    answer(vm, sheet.map(|sheet| sheet.place(row, column)))
}

/// `(sheet, columns, array)`. The array is set only if every cell fits.
pub(super) fn fill(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let columns = arguments.elements::<u32>(vm, 1)?.iter().map(|&column| column as usize);
    let filled = sheet(vm, arguments)?.and_then(|sheet| {
        let block = Block::of(vm, arguments.object(2))?;
        let values = sheet.values(&Vec::from_iter(columns), block.scalar, &block.shape)?;
        Ok(block.set(vm, &values))
    });
    let filled = filled.map_or_else(|why| Ok(Err(why)), |set| set.map(Ok))?;
    answer(vm, filled.map(|()| String::new()))
}

/// `(name, format, names, arrays)`. Names have commas between them; without any there is one array.
pub(super) fn write(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let format = Format::ALL[arguments.int(1) as usize % Format::ALL.len()];
    let contents = contents(vm, arguments)?.and_then(|it| it.check(format).map(|()| it));
    if let Ok(contents) = &contents {
        let appends = format == Format::MoreCsv;
        files::write(vm, arguments, appends, |file| contents.write(format, file))?;
    }
    answer(vm, contents.map(|_| String::new()))
}

fn contents<'a>(vm: &mut Vm, arguments: Arguments) -> Result<Checked<Contents<'a>>, Stop> {
    let names = arguments.text(vm, 2)?;
    let arrays = blocks::items(vm, arguments.object(3)).unwrap_or_default();
    if let ("", &[array]) = (&*names, &arrays[..]) {
        return Ok(match Block::of(vm, array) {
            Ok(block) => Ok(Contents::Array { values: block.values(vm)?, shape: block.shape }),
            Err(why) => Err(why),
        });
    }
    let names = names.split(',').map(|name| name.trim().to_owned()).collect();
    let columns = arrays.into_iter().map(|array| blocks::column(vm, array));
    let columns = columns.collect::<Result<Option<_>, _>>()?;
    let columns = columns.ok_or("a column is an array of primitives, or of strings with no null");
    Ok(columns.map(|columns| Contents::Columns { names, columns }).map_err(String::from))
}

fn sheet<'a>(vm: &mut Vm, arguments: Arguments<'a>) -> Result<Checked<Sheet<'a>>, Stop> {
    let bytes = arguments.elements(vm, 0)?;
    let heading = match vm.sheet_headings.entry(arguments.object(0)) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(place) => Heading::of(bytes).map(|it| place.insert(it).clone()),
    };
    Ok(heading.map(|heading| Sheet::open(heading, bytes)))
}
