//! The OTF2 3 library, loaded at run time, behind safe calls.
//!
//! Invariant: the declarations are those of its headers, and each writer's pointer is used only while
//! the archive that gave it is open.

#![allow(unsafe_code, non_snake_case)]

use anyhow::{Result, bail, ensure};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;

const NAMES: [&str; 5] = [
    "libotf2.so.10",
    "libopen-trace-format2.so.10",
    "libotf2.so",
    "libopen-trace-format2.so",
    "libotf2.dylib",
];
/// Version 2 lacks it, and some of its functions take other arguments.
const NEW_IN_VERSION_3: &[u8] = b"OTF2_GlobalDefWriter_WriteInterComm";
const CHUNK_BYTES: u64 = 1 << 20;
/// The largest that it allows: a definition, such as a group of all ranks, must fit one chunk.
const DEFINITION_CHUNK_BYTES: u64 = 16 << 20;

pub const UNDEFINED: u32 = u32::MAX;

type Handle = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($name:ident($($type:ty),*) -> $result:ty;)+) => {
        pub struct Library {
            $($name: unsafe extern "C" fn($($type),*) -> $result,)+
            _loaded: libloading::Library,
        }

        impl Library {
            fn bind(loaded: libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: by the invariant. The library stays loaded as long as the pointers live.
                unsafe {
                    loaded.get::<Handle>(NEW_IN_VERSION_3)?;
                    Ok(Self { $($name: *loaded.get(concat!("OTF2_", stringify!($name)))?,)+ _loaded: loaded })
                }
            }
        }
    };
}

functions! {
    Error_GetDescription(c_int) -> Text;
    Archive_Open(Text, Text, u8, u64, u64, u8, u8) -> Handle;
    Archive_Close(Handle) -> c_int;
    Archive_SetFlushCallbacks(Handle, *const FlushCallbacks, Handle) -> c_int;
    Archive_SetMemoryCallbacks(Handle, *const MemoryCallbacks, Handle) -> c_int;
    Archive_SetSerialCollectiveCallbacks(Handle) -> c_int;
    Archive_SetCreator(Handle, Text) -> c_int;
    Archive_SetDescription(Handle, Text) -> c_int;
    Archive_OpenEvtFiles(Handle) -> c_int;
    Archive_CloseEvtFiles(Handle) -> c_int;
    Archive_GetEvtWriter(Handle, u64) -> Handle;
    Archive_CloseEvtWriter(Handle, Handle) -> c_int;
    Archive_OpenDefFiles(Handle) -> c_int;
    Archive_CloseDefFiles(Handle) -> c_int;
    Archive_GetDefWriter(Handle, u64) -> Handle;
    Archive_CloseDefWriter(Handle, Handle) -> c_int;
    Archive_GetGlobalDefWriter(Handle) -> Handle;
    EvtWriter_GetNumberOfEvents(Handle, *mut u64) -> c_int;
    EvtWriter_Enter(Handle, Handle, u64, u32) -> c_int;
    EvtWriter_Leave(Handle, Handle, u64, u32) -> c_int;
    EvtWriter_MpiSend(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    EvtWriter_MpiRecv(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    EvtWriter_MpiIsend(Handle, Handle, u64, u32, u32, u32, u64, u64) -> c_int;
    EvtWriter_MpiIsendComplete(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_MpiIrecvRequest(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_MpiIrecv(Handle, Handle, u64, u32, u32, u32, u64, u64) -> c_int;
    EvtWriter_MpiRequestCancelled(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_NonBlockingCollectiveRequest(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_NonBlockingCollectiveComplete(Handle, Handle, u64, u8, u32, u32, u64, u64, u64) -> c_int;
    EvtWriter_MpiCollectiveBegin(Handle, Handle, u64) -> c_int;
    EvtWriter_MpiCollectiveEnd(Handle, Handle, u64, u8, u32, u32, u64, u64) -> c_int;
    EvtWriter_ParameterString(Handle, Handle, u64, u32, u32) -> c_int;
    EvtWriter_Metric(Handle, Handle, u64, u32, u8, *const u8, *const u64) -> c_int;
    GlobalDefWriter_WriteClockProperties(Handle, u64, u64, u64, u64) -> c_int;
    GlobalDefWriter_WriteString(Handle, u32, Text) -> c_int;
    GlobalDefWriter_WriteRegion(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> c_int;
    GlobalDefWriter_WriteSystemTreeNode(Handle, u32, u32, u32, u32) -> c_int;
    GlobalDefWriter_WriteLocationGroup(Handle, u32, u32, u8, u32, u32) -> c_int;
    GlobalDefWriter_WriteLocation(Handle, u64, u32, u8, u64, u32) -> c_int;
    GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
    GlobalDefWriter_WriteComm(Handle, u32, u32, u32, u32, u32) -> c_int;
    GlobalDefWriter_WriteMetricMember(Handle, u32, u32, u32, u8, u8, u8, u8, i64, u32) -> c_int;
    GlobalDefWriter_WriteMetricClass(Handle, u32, u8, *const u32, u8, u8) -> c_int;
    GlobalDefWriter_WriteParameter(Handle, u32, u32, u8) -> c_int;
}

/// Calls a function that gives an error code.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: by the invariant, and every array comes with its own length.
        let code: c_int = unsafe { ($library.$name)($($argument),*) };
        $library.check(code)
    }};
}

#[repr(C)]
struct FlushCallbacks {
    before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    after: Option<extern "C" fn()>,
}

#[repr(C)]
struct MemoryCallbacks {
    allocate: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, u64) -> Handle,
    free_all: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, bool),
}

static FLUSH: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
static MEMORY: MemoryCallbacks = MemoryCallbacks { allocate, free_all };

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    1
}

/// Each buffer gets one chunk, and a refusal makes it flush. Left alone, one would take 128 MB.
unsafe extern "C" fn allocate(_: Handle, _: u8, _: u64, chunk: *mut Handle, bytes: u64) -> Handle {
    // SAFETY: the library keeps `chunk` for us, and it starts as null.
    unsafe {
        if !(*chunk).is_null() {
            return std::ptr::null_mut();
        }
        *chunk = libc::malloc(bytes as usize);
        *chunk
    }
}

unsafe extern "C" fn free_all(_: Handle, _: u8, _: u64, chunk: *mut Handle, _: bool) {
    // SAFETY: it is null, or from `allocate`.
    unsafe { libc::free(std::mem::take(&mut *chunk)) };
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', r"\0")).unwrap_or_default()
}

impl Library {
    pub fn load(given: Option<&Path>) -> Result<Self> {
        let candidates: Vec<&Path> =
            given.map_or_else(|| NAMES.map(Path::new).to_vec(), |it| vec![it]);
        let load = |name: &&Path| {
            // SAFETY: loading OTF2 runs no code with conditions of its own.
            Self::bind(unsafe { libloading::Library::new(name.as_os_str()) }.ok()?).ok()
        };
        match candidates.iter().find_map(load) {
            Some(library) => Ok(library),
            None => bail!(
                "writing OTF2 needs version 3 of its library, and there is none as {}. Install it (on Debian, \
                 libopen-trace-format2-10), load its module, or give its file with --otf2-library",
                crate::output::listed(candidates.iter().map(|it| it.display()))
            ),
        }
    }

    #[inline]
    fn check(&self, code: c_int) -> Result<()> {
        // SAFETY: every code has a description, which is a C string that lasts.
        let describe = || unsafe { CStr::from_ptr((self.Error_GetDescription)(code)) };
        ensure!(code == 0, "OTF2: {}", describe().to_string_lossy());
        Ok(())
    }
}

fn given(handle: Handle) -> Result<Handle> {
    ensure!(!handle.is_null(), "OTF2 could not open a file of the archive");
    Ok(handle)
}

pub struct Archive<'a> {
    library: &'a Library,
    handle: Handle,
}

impl<'a> Archive<'a> {
    pub fn create(
        library: &'a Library,
        folder: &Path,
        name: &str,
        description: &str,
    ) -> Result<Self> {
        const WRITE: u8 = 0;
        const POSIX: u8 = 1;
        const UNCOMPRESSED: u8 = 1;
        let (folder, name) = (CString::new(folder.as_os_str().as_encoded_bytes())?, c_text(name));
        // SAFETY: by the invariant.
        let handle: Handle = given(unsafe {
            (library.Archive_Open)(
                folder.as_ptr(),
                name.as_ptr(),
                WRITE,
                CHUNK_BYTES,
                DEFINITION_CHUNK_BYTES,
                POSIX,
                UNCOMPRESSED,
            )
        })?;
        call!(library, Archive_SetFlushCallbacks(handle, &FLUSH, std::ptr::null_mut()))?;
        call!(library, Archive_SetMemoryCallbacks(handle, &MEMORY, std::ptr::null_mut()))?;
        call!(library, Archive_SetSerialCollectiveCallbacks(handle))?;
        call!(library, Archive_SetCreator(handle, c"hpc-timer".as_ptr()))?;
        call!(library, Archive_SetDescription(handle, c_text(description).as_ptr()))?;
        call!(library, Archive_OpenEvtFiles(handle))?;
        call!(library, Archive_OpenDefFiles(handle))?;
        Ok(Self { library, handle })
    }

    /// Gives how many events `fill` wrote.
    pub fn write_location(
        &self,
        location: u64,
        fill: impl FnOnce(&Events<'_>) -> Result<()>,
    ) -> Result<u64> {
        let Self { library, handle } = *self;
        // SAFETY: by the invariant.
        let writer: Handle = given(unsafe { (library.Archive_GetEvtWriter)(handle, location) })?;
        fill(&Events { library, writer })?;
        let mut count: u64 = 0;
        call!(library, EvtWriter_GetNumberOfEvents(writer, &raw mut count))?;
        call!(library, Archive_CloseEvtWriter(handle, writer))?;
        // Readers expect a file of local definitions, even an empty one.
        // SAFETY: by the invariant.
        let local: Handle = given(unsafe { (library.Archive_GetDefWriter)(handle, location) })?;
        call!(library, Archive_CloseDefWriter(handle, local)).map(|()| count)
    }

    pub fn close(self, fill: impl FnOnce(&Definitions<'_>) -> Result<()>) -> Result<()> {
        let Self { library, handle } = self;
        call!(library, Archive_CloseEvtFiles(handle))?;
        call!(library, Archive_CloseDefFiles(handle))?;
        // SAFETY: by the invariant.
        let writer: Handle = given(unsafe { (library.Archive_GetGlobalDefWriter)(handle) })?;
        fill(&Definitions { library, writer })?;
        call!(library, Archive_Close(handle))
    }
}

pub struct Events<'a> {
    library: &'a Library,
    writer: Handle,
}

pub struct Definitions<'a> {
    library: &'a Library,
    writer: Handle,
}

/// Methods that only pass their arguments on, after the writer and those in the brackets.
macro_rules! methods {
    ($first:tt $($method:ident = $name:ident($($argument:ident: $type:ty),*) as ($($passed:expr),*);)+) => {$(
        pub fn $method(&self, $($argument: $type),*) -> Result<()> {
            methods!(@call self $name $first $($passed),*)
        }
    )+};
    (@call $self:ident $name:ident [$($first:expr),*] $($passed:expr),*) => {
        call!($self.library, $name($self.writer, $($first,)* $($passed),*))
    };
}

impl Events<'_> {
    methods! {
        [std::ptr::null_mut()]
        enter = EvtWriter_Enter(time: u64, region: u32) as (time, region);
        leave = EvtWriter_Leave(time: u64, region: u32) as (time, region);
        send = EvtWriter_MpiSend(time: u64, to: u32, comm: u32, tag: u32, bytes: u64) as (time, to, comm, tag, bytes);
        receive = EvtWriter_MpiRecv(time: u64, from: u32, comm: u32, tag: u32, bytes: u64) as (time, from, comm, tag, bytes);
        request_send = EvtWriter_MpiIsend(time: u64, to: u32, comm: u32, tag: u32, bytes: u64, request: u64)
            as (time, to, comm, tag, bytes, request);
        complete_send = EvtWriter_MpiIsendComplete(time: u64, request: u64) as (time, request);
        request_receive = EvtWriter_MpiIrecvRequest(time: u64, request: u64) as (time, request);
        complete_receive = EvtWriter_MpiIrecv(time: u64, from: u32, comm: u32, tag: u32, bytes: u64, request: u64)
            as (time, from, comm, tag, bytes, request);
        cancel = EvtWriter_MpiRequestCancelled(time: u64, request: u64) as (time, request);
        request_collective = EvtWriter_NonBlockingCollectiveRequest(time: u64, request: u64) as (time, request);
        complete_collective = EvtWriter_NonBlockingCollectiveComplete(time: u64, kind: u8, comm: u32, root: u32, sizes: [u64; 2], request: u64)
            as (time, kind, comm, root, sizes[0], sizes[1], request);
        begin_collective = EvtWriter_MpiCollectiveBegin(time: u64) as (time);
        end_collective = EvtWriter_MpiCollectiveEnd(time: u64, kind: u8, comm: u32, root: u32, sizes: [u64; 2])
            as (time, kind, comm, root, sizes[0], sizes[1]);
        parameter = EvtWriter_ParameterString(time: u64, parameter: u32, text: u32) as (time, parameter, text);
        metric = EvtWriter_Metric(time: u64, metric: u32, kind: u8, bits: u64) as (time, metric, 1, &kind, &bits);
    }
}

impl Definitions<'_> {
    methods! {
        []
        clock = GlobalDefWriter_WriteClockProperties(first: u64, length: u64, unix_ns: u64) as (1_000_000_000, first, length, unix_ns);
        string = GlobalDefWriter_WriteString(id: u32, text: &str) as (id, c_text(text).as_ptr());
        region = GlobalDefWriter_WriteRegion(id: u32, names: [u32; 3], role_and_paradigm: [u8; 2], file: u32, line: u32)
            as (id, names[0], names[1], names[2], role_and_paradigm[0], role_and_paradigm[1], 0, file, line, line);
        machine = GlobalDefWriter_WriteSystemTreeNode(id: u32, name: u32, class: u32, parent: u32) as (id, name, class, parent);
        process = GlobalDefWriter_WriteLocationGroup(id: u32, name: u32, machine: u32) as (id, name, 1, machine, UNDEFINED);
        thread = GlobalDefWriter_WriteLocation(id: u64, name: u32, events: u64, process: u32) as (id, name, 1, events, process);
        group = GlobalDefWriter_WriteGroup(id: u32, name: u32, kind: u8, paradigm: u8, members: &[u64])
            as (id, name, kind, paradigm, 0, members.len() as u32, members.as_ptr());
        communicator = GlobalDefWriter_WriteComm(id: u32, name: u32, group: u32) as (id, name, group, UNDEFINED, 0);
        metric_member = GlobalDefWriter_WriteMetricMember(id: u32, name: u32, mode: u8, kind: u8, unit: u32)
            as (id, name, name, 0, mode, kind, 1, 0, unit);
        metric = GlobalDefWriter_WriteMetricClass(id: u32, occurrence: u8) as (id, 1, &id, occurrence, 2);
        parameter = GlobalDefWriter_WriteParameter(id: u32, name: u32) as (id, name, 0);
    }
}
