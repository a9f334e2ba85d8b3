//! An array of primitives as an accelerator sees it.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::{Deref, Range};

use jubi_ir::{Buffer, Const, Data, Kernel, Operand, Scalar, Storage};
use jubi_native::host::{Access, Machine, Object, Shape, data_offset};
use jubi_native::table;
pub use jubi_native::vector::OVERREAD;

use crate::tiles::{self, PlainRow};

/// Names an array until the accelerator is told to forget it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(usize);

/// A view of an array, or of a table laid out as [`jubi_native::table`] says.
#[derive(Debug)]
pub struct Array {
    element: Scalar,
    extents: *const [u32],
    data: *mut u8,
}

impl Array {
    /// # Safety
    /// The extents and the data outlive the view, and the data is as [`Array::data`] says.
    pub(crate) unsafe fn new(element: Scalar, extents: *const [u32], data: *mut u8) -> Array {
        Array { element, extents, data }
    }

    /// `None` unless the object is an array of primitives or a table.
    #[inline]
    pub(crate) fn of(machine: &Machine, object: Object) -> Option<Array> {
        let Shape::Array { element: Storage::Scalar(element), rank } =
            machine.layout().shapes[object.class()]
        else {
            return None;
        };
        // SAFETY: the heap lays arrays out as a view needs, and says when it frees one.
        Some(unsafe { Array::new(element, object.extents(rank), object.at(data_offset(rank))) })
    }

    pub fn id(&self) -> ArrayId {
        ArrayId(self.data.addr())
    }

    pub fn element(&self) -> Scalar {
        self.element
    }

    pub fn extents(&self) -> &[u32] {
        // SAFETY: the extents outlive the view.
        unsafe { &*self.extents }
    }

    /// Aligned to 16 bytes, or 64 if the array is large, and followed by [`OVERREAD`] bytes that
    /// may be read but not written. It never moves.
    pub fn data(&self) -> *mut u8 {
        self.data
    }

    /// # Safety
    /// It is an array of `T`s that nothing writes while the slice lasts.
    pub(crate) unsafe fn as_slice<T>(&self) -> &[T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.data.cast(), self.extents()[0] as usize) }
    }

    /// # Safety
    /// It is an array of `T`s that nothing else touches while the slice lasts.
    #[expect(clippy::mut_from_ref, reason = "a view does not own its data")]
    pub(crate) unsafe fn as_mut_slice<T>(&self) -> &mut [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts_mut(self.data.cast(), self.extents()[0] as usize) }
    }

    /// # Safety
    /// Nothing else touches the array while the slice lasts.
    #[expect(clippy::mut_from_ref, reason = "a view does not own its data")]
    pub(crate) unsafe fn bytes(&self) -> &mut [u8] {
        // SAFETY: these are the array's own bytes.
        unsafe { std::slice::from_raw_parts_mut(self.data, self.size()) }
    }

    /// In bytes, with a table's padding.
    pub(crate) fn size(&self) -> usize {
        data_bytes(self.element.bytes(), self.extents()).expect("the array exists")
    }

    /// The rows, and the elements in each.
    pub(crate) fn shape(&self) -> (usize, usize) {
        shape(self.extents())
    }

    /// Every element's [`Const::bits`], row by row, as in [`jubi_ir::Data`].
    pub fn read(&self) -> Vec<i64> {
        self.read_rows(0..usize::MAX)
    }

    /// Sets the elements, row by row, to the low bits of the values.
    pub fn write(&self, values: &[i64]) {
        self.write_rows(0..usize::MAX, values);
    }

    pub(crate) fn read_rows(&self, rows: Range<usize>) -> Vec<i64> {
        // SAFETY: each address is that of an element.
        self.addresses(rows).map(|at| unsafe { load(self.element, at) }.bits()).collect()
    }

    pub(crate) fn write_rows(&self, rows: Range<usize>, values: &[i64]) {
        for (at, &bits) in self.addresses(rows).zip(values) {
            // SAFETY: each address is that of an element.
            unsafe { store(self.element, at, bits) };
        }
    }

    /// The elements' bytes, row by row.
    ///
    /// # Safety
    /// Nothing writes the array while the result lasts.
    pub(crate) unsafe fn packed<'a>(&self) -> Cow<'a, [u8]> {
        let (rows, length) = self.shape();
        let size = rows * length * self.element.bytes();
        if self.extents().len() == 1 {
            // SAFETY: these are the array's own bytes, and as the caller promises.
            return Cow::Borrowed(unsafe { std::slice::from_raw_parts(self.data, size) });
        }
        let mut bytes = vec![0; size];
        // SAFETY: the bytes are new.
        unsafe { self.exchange_packed(bytes.as_mut_slice(), Access::Write) };
        Cow::Owned(bytes)
    }

    /// Sets the elements, row by row, for as long as the bytes last.
    pub(crate) fn unpack(&self, bytes: &[u8]) {
        if let [length] = *self.extents() {
            let size = bytes.len().min(length as usize * self.element.bytes());
            // SAFETY: both sides have so many bytes.
            return unsafe { self.data.copy_from(bytes.as_ptr(), size) };
        }
        // SAFETY: the bytes are only read.
        unsafe { self.exchange_packed(std::ptr::from_ref(bytes).cast_mut(), Access::Read) }
    }

    /// # Safety
    /// The bytes are outside the table, and permit the access.
    unsafe fn exchange_packed(&self, bytes: *mut [u8], access: Access) {
        let (size, width) = (self.element.bytes(), self.shape().1);
        let row = |row: usize| PlainRow {
            start: bytes.cast::<u8>().wrapping_add(row * width * size),
            length: (bytes.len() / size).saturating_sub(row * width),
        };
        // SAFETY: each row ends within the bytes.
        unsafe { tiles::exchange(self, access, row) }
    }

    /// Another view of the same array, for as long as this one lasts.
    pub(crate) fn alias(&self) -> Array {
        Array { ..*self }
    }

    pub(crate) fn clear(&self) {
        // SAFETY: the slice ends here.
        unsafe { self.bytes() }.fill(0);
    }

    /// The addresses of a row's elements, which are evenly spaced. An array lies as a table of one
    /// column would.
    fn row(&self, row: usize) -> impl Iterator<Item = *mut u8> {
        let (rows, length) = self.shape();
        let [first, second] =
            [0, 1].map(|column| table::position(rows, length, row, column) * self.element.bytes());
        let start = self.data.wrapping_add(first);
        (0..length).map(move |column| start.wrapping_add(column * (second - first)))
    }

    /// Those of the rows that it has.
    fn addresses(&self, rows: Range<usize>) -> impl Iterator<Item = *mut u8> {
        (rows.start..rows.end.min(self.shape().0)).flat_map(|row| self.row(row))
    }
}

/// Zeroed arrays outside any heap, for launching a kernel by itself or on a copy of its data.
pub struct OwnedArrays {
    views: Vec<Array>,
    _storage: Vec<(Vec<u32>, Vec<CacheLine>)>,
}

#[derive(Clone)]
#[repr(align(64))]
struct CacheLine {
    _bytes: Cell<[u8; 64]>,
}

// SAFETY: the views point only into storage that moves with them.
unsafe impl Send for OwnedArrays {}

impl OwnedArrays {
    pub fn new(shapes: impl IntoIterator<Item = (Scalar, Vec<u32>)>) -> OwnedArrays {
        let (views, _storage) = shapes
            .into_iter()
            .map(|(element, extents)| {
                let bytes =
                    data_bytes(element.bytes(), &extents).expect("the array fits in memory");
                let lines =
                    vec![CacheLine { _bytes: Cell::new([0; 64]) }; (bytes + OVERREAD).div_ceil(64)];
                let data = lines.as_ptr().cast_mut().cast();
                // SAFETY: both vectors are kept, unchanged in size, for as long as the view.
                (unsafe { Array::new(element, extents.as_slice(), data) }, (extents, lines))
            })
            .unzip();
        OwnedArrays { views, _storage }
    }

    #[cfg(test)]
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.views.swap(a, b);
    }

    /// The arrays of a kernel by itself.
    pub fn holding(kernel: &Kernel, data: &Data) -> OwnedArrays {
        let size = |extent: &Operand| kernel.size(*extent, &data.uniforms) as u32;
        let shape = |buffer: &Buffer| (buffer.element, buffer.extents.iter().map(size).collect());
        let arrays = OwnedArrays::new(kernel.buffers.values().map(shape));
        arrays.iter().zip(data.buffers.values()).for_each(|(array, values)| array.write(values));
        arrays
    }

    pub fn copy_of(arrays: &[Array]) -> OwnedArrays {
        let copies = OwnedArrays::new(arrays.iter().map(|a| (a.element, a.extents().to_vec())));
        copies.iter().zip(arrays).for_each(|(copy, array)| copy.write(&array.read()));
        copies
    }
}

impl Deref for OwnedArrays {
    type Target = [Array];

    fn deref(&self) -> &[Array] {
        &self.views
    }
}

/// The rows, and the elements in each.
fn shape(extents: &[u32]) -> (usize, usize) {
    let row_length = extents[1..].iter().fold(1, |n: usize, &e| n.saturating_mul(e as usize));
    (extents[0] as usize, row_length)
}

/// The size of an array's data, with a table's padding, or `None` if no machine could hold it.
pub(crate) fn data_bytes(element_bytes: usize, extents: &[u32]) -> Option<usize> {
    let (rows, row_length) = shape(extents);
    let rows = if extents.len() > 1 { table::capacity(rows, 1) } else { rows };
    rows.checked_mul(row_length)?.checked_mul(element_bytes).filter(|&bytes| bytes < 1 << 48)
}

/// # Safety
/// `at` holds a `scalar`.
pub(crate) unsafe fn load(scalar: Scalar, at: *const u8) -> Const {
    // SAFETY: the read has the scalar's size.
    let bits = unsafe {
        match scalar.bytes() {
            1 => i64::from(at.read()),
            2 => i64::from(at.cast::<i16>().read()),
            4 => i64::from(at.cast::<i32>().read()),
            _ => at.cast::<i64>().read(),
        }
    };
    Const::from_element(scalar, bits)
}

/// # Safety
/// `at` holds a `scalar`.
pub(crate) unsafe fn store(scalar: Scalar, at: *mut u8, bits: i64) {
    // SAFETY: the write has the scalar's size.
    unsafe {
        match scalar.bytes() {
            1 => at.write(bits as u8),
            2 => at.cast::<i16>().write(bits as i16),
            4 => at.cast::<i32>().write(bits as i32),
            _ => at.cast::<i64>().write(bits),
        }
    }
}
