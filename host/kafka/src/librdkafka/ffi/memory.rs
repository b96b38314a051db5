//! Owns librdkafka's objects, and converts its strings and arrays.
//!
//! librdkafka gives an absent string, and often an empty array, as a null pointer.

use std::ffi::{CStr, CString, c_char};
use std::slice;

use lagline_engine::Name;
use rdkafka::TopicPartitionList;
use rdkafka::topic_partition_list::TopicPartitionListElem;

/// An object that librdkafka has handed over, and that is destroyed on drop. The pointer may be null.
pub struct Owned<T> {
    pointer: *mut T,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    ///
    /// `pointer` is null, or it is an object that `destroy` may free at the drop and that nothing else frees.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Self {
        Self { pointer, destroy }
    }

    pub fn as_ptr(&self) -> *mut T {
        self.pointer
    }

    pub fn is_null(&self) -> bool {
        self.pointer.is_null()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.is_null() {
            // SAFETY: the caller of `new` promised that `destroy` may free the object, and a drop happens only once.
            unsafe { (self.destroy)(self.pointer) }
        }
    }
}

/// Borrows a C array. Use [`element_pointers`] for structs that hold an error code.
///
/// # Safety
///
/// `first` is null, or it points to `count` valid values that do not change or go away during `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: `first` is not null, so the caller vouches for `count` values. A negative count gives an empty slice.
    unsafe { slice::from_raw_parts(first, count.try_into().unwrap_or(0)) }
}

/// Borrows the array from a librdkafka getter that returns its first element and writes its length to `size_t *cntp`.
///
/// # Safety
///
/// What `getter` returns and writes meets the conditions of [`array()`].
pub unsafe fn returned_array<'a, T>(getter: impl FnOnce(*mut usize) -> *mut *const T) -> &'a [*const T] {
    let mut count = 0;
    let first = getter(&raw mut count);
    // SAFETY: the caller vouches for the getter's pointer and count.
    unsafe { array(first, count) }
}

/// A pointer to each element of a C array.
///
/// The bindings declare a struct's error code as a Rust enum, but librdkafka stores there whatever a broker sent. Such
/// a struct may not be a valid Rust value, so it must be read field by field, and never through a reference.
pub fn element_pointers<T>(first: *const T, count: impl TryInto<usize>) -> impl Iterator<Item = *const T> {
    let count = if first.is_null() { 0 } else { count.try_into().unwrap_or(0) };
    (0..count).map(move |index| first.wrapping_add(index))
}

/// # Safety
///
/// `string` is null, or it is a NUL-terminated string that does not change or go away during `'a`.
pub unsafe fn borrow_string<'a>(string: *const c_char) -> Option<&'a CStr> {
    if string.is_null() {
        return None;
    }
    // SAFETY: `string` is not null, so the caller vouches for its terminator and its lifetime.
    Some(unsafe { CStr::from_ptr(string) })
}

/// Copies a C string, and replaces bytes that are not UTF-8.
///
/// # Safety
///
/// `string` is null, or it is a live, NUL-terminated string.
pub unsafe fn copy_optional_string(string: *const c_char) -> Option<Name> {
    // SAFETY: the caller vouches for the string, and the borrow ends in this function.
    let string = unsafe { borrow_string(string) }?;
    Some(string.to_string_lossy().into())
}

/// Like [`copy_optional_string`], but null gives an empty name.
///
/// # Safety
///
/// `string` is null, or it is a live, NUL-terminated string.
pub unsafe fn copy_string(string: *const c_char) -> Name {
    // SAFETY: both functions have the same condition.
    unsafe { copy_optional_string(string) }.unwrap_or_default()
}

/// A C string ends at its first NUL, so a name that holds one would be cut short, and could then name another topic or
/// group. With a replacement character in its place, it names nothing that Kafka has.
fn without_nul(name: &str) -> String {
    name.replace('\0', "\u{fffd}")
}

pub fn c_string(text: &str) -> CString {
    CString::new(without_nul(text)).unwrap_or_default()
}

/// Like [`TopicPartitionList::add_partition`], which panics on a topic name that holds a NUL.
pub fn add_partition<'a>(list: &'a mut TopicPartitionList, topic: &str, partition: i32) -> TopicPartitionListElem<'a> {
    if topic.contains('\0') {
        list.add_partition(&without_nul(topic), partition)
    } else {
        list.add_partition(topic, partition)
    }
}

#[test]
fn a_nul_in_a_topic_name_neither_panics_nor_cuts_the_name_short() {
    let mut list = TopicPartitionList::new();
    assert_eq!(add_partition(&mut list, "orders\0old", 0).topic(), "orders\u{fffd}old");
    assert_eq!(c_string("orders\0old").to_str(), Ok("orders\u{fffd}old"));
}
