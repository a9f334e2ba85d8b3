//! NVIDIA's compiler for CUDA at run time. It is loaded here, since cudarc looks for neither
//! CUDA 13's nor one that pip has installed.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use libloading::Library;

use crate::Error;

/// The major versions of CUDA, the newest first.
const VERSIONS: [i32; 2] = [13, 12];

/// Together these make each float operation IEEE's, as Java's is.
const EXACT_FLOATS: [&str; 4] =
    ["--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"];
const DIALECT: [&str; 3] = ["--std=c++17", "--device-as-default-execution-space", "-w"];

type Program = *mut c_void;
type Names = *const *const c_char;

pub struct Nvrtc {
    library: Library,
    version: [c_int; 2],
    /// NVRTC opens it by name, which finds it outside the loader's path only if it is open already.
    _builtins: Option<Library>,
}

/// Calls one of the library's functions, given each argument's type, and returns its status.
macro_rules! call {
    ($library:expr, $name:expr, $($argument:expr => $ty:ty),*) => {
        $library
            .get::<unsafe extern "C" fn($($ty),*) -> c_int>($name)
            .map_or(-1, |function| function($($argument),*))
    };
}

impl Nvrtc {
    /// The newest whose code a driver for this major version of CUDA can run.
    pub fn find(newest: i32) -> Result<Nvrtc, Error> {
        let mut found = candidates().into_iter().filter_map(|path| Nvrtc::open(&path));
        found.find(|nvrtc| nvrtc.version[0] <= newest).ok_or(Error::NoCompiler(newest))
    }

    fn open(path: &Path) -> Option<Nvrtc> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: these are NVIDIA's libraries, and the function has this signature.
        unsafe {
            let library = Library::new(path).ok()?;
            let status =
                call!(library, "nvrtcVersion", &mut major => &mut c_int, &mut minor => &mut c_int);
            let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
            let _builtins = Library::new(builtins).ok();
            (status == 0).then_some(Nvrtc { library, version: [major, minor], _builtins })
        }
    }

    /// Everything besides the source that decides the machine code.
    pub(crate) fn settings(&self, capability: i32) -> String {
        format!("NVRTC {:?} {}", self.version, options(capability).join(" "))
    }

    /// Machine code for GPUs of a compute capability, such as 90 for 9.0.
    pub fn compile(&self, source: &str, capability: i32) -> Result<Vec<u8>, Error> {
        let c_text = |text: &str| CString::new(text).expect("the text has no null");
        let options: Vec<CString> = options(capability).iter().map(|it| c_text(it)).collect();
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, mut program) = (c_text(source), ptr::null_mut());
        // SAFETY: the functions have these signatures, and the strings outlive the calls. Compiling
        // fails if there is no program.
        unsafe {
            _ = call!(self.library, "nvrtcCreateProgram", &mut program => &mut Program,
                source.as_ptr() => *const c_char, c"kernel.cu".as_ptr() => *const c_char,
                0 => c_int, ptr::null() => Names, ptr::null() => Names);
            let status = call!(self.library, "nvrtcCompileProgram", program => Program,
                options.len() as c_int => c_int, options.as_ptr() => Names);
            let outcome = if status == 0 {
                Ok(self.output(program, "nvrtcGetCUBIN"))
            } else {
                let log = self.output(program, "nvrtcGetProgramLog");
                Err(Error::Compiler(String::from_utf8_lossy(&log).replace('\0', "")))
            };
            _ = call!(self.library, "nvrtcDestroyProgram", &mut program => &mut Program);
            outcome
        }
    }

    /// # Safety
    /// `getter` copies something out of a program, and `getterSize` says how much.
    unsafe fn output(&self, program: Program, getter: &str) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: as the caller promises.
        unsafe {
            _ = call!(self.library, &format!("{getter}Size"), program => Program, &mut size => &mut usize);
            let mut bytes = vec![0; size];
            _ = call!(self.library, getter, program => Program, bytes.as_mut_ptr() => *mut u8);
            bytes
        }
    }
}

fn options(capability: i32) -> Vec<String> {
    let fixed = EXACT_FLOATS.into_iter().chain(DIALECT).map(str::to_owned);
    fixed.chain([format!("--gpu-architecture=sm_{capability}")]).collect()
}

/// The file that `JUBIC_NVRTC` names, or else the loader's path and the usual folders.
fn candidates() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it != Path::new(""));
    if let Some(file) = variable("JUBIC_NVRTC") {
        return vec![file];
    }
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable);
    let toolkits = toolkits.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    let mut folders = vec![PathBuf::new()];
    folders.extend(toolkits.map(|toolkit| toolkit.join("lib64")));
    let environments = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    for lib in environments.chain(variable("HOME").map(|home| home.join(".local"))) {
        folders.extend(in_environment(lib.join("lib")));
    }
    let files = |major| folders.iter().map(move |it| it.join(format!("libnvrtc.so.{major}")));
    VERSIONS.into_iter().flat_map(files).collect()
}

/// Where conda and pip put the library, given their environment's `lib`.
fn in_environment(lib: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = lib.read_dir().into_iter().flatten().flatten();
    let pythons = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    let packages = pythons.flat_map(|python| {
        ["cu13", "cuda_nvrtc"]
            .map(|it| python.path().join(format!("site-packages/nvidia/{it}/lib")))
    });
    packages.chain([lib])
}
