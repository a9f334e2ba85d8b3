//! What can keep a program from running on a GPU.

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use jubi_ir::Diagnostic;

#[derive(Clone, Debug)]
pub enum Error {
    NoDriver,
    NoDevice(DriverError),
    TooOld,
    /// None was found that is no newer than this major version of CUDA.
    NoCompiler(i32),
    /// NVRTC refused a source, and said this.
    Compiler(String),
    OutOfMemory,
    Driver(DriverError),
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Error {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory,
            _ => Error::Driver(error),
        }
    }
}

impl Error {
    /// It has no place in a source until a launch gives it one.
    pub fn to_diagnostic(&self) -> Diagnostic {
        const ELSEWHERE: &str = "`--mode software` gives the same results on the host's cores";
        let (code, message, remedy) = match self {
            Error::NoDriver => {
                ("J0530", "there is no CUDA driver (`libcuda.so.1`)".to_owned(), ELSEWHERE)
            }
            Error::NoDevice(error) => {
                ("J0530", format!("the CUDA driver has no GPU to use: {}", text(error)), ELSEWHERE)
            }
            Error::TooOld => (
                "J0530",
                "jubic needs a GPU of compute capability 7.0 and a driver for CUDA 12, or later"
                    .to_owned(),
                ELSEWHERE,
            ),
            Error::NoCompiler(newest) => (
                "J0531",
                format!("NVIDIA's compiler NVRTC was not found in a version up to {newest}"),
                "install the CUDA toolkit, or set `JUBIC_NVRTC` to the `libnvrtc.so.*` of PyPI's `nvidia-cuda-nvrtc` (CUDA 13) or `nvidia-cuda-nvrtc-cu12`",
            ),
            Error::Compiler(log) => (
                "J0533",
                format!("NVRTC could not compile a kernel:\n{}", log.trim_end()),
                "use an NVRTC that knows this GPU; if it does, this is a fault in jubic, so please report it with this source",
            ),
            Error::OutOfMemory => (
                "J0532",
                "the GPU is out of memory".to_owned(),
                "the arrays of one launch must fit on it together: make them smaller, free the GPU of other work, or use `--mode software`",
            ),
            Error::Driver(error) => {
                ("J0533", format!("the GPU failed: {}", text(error)), ELSEWHERE)
            }
        };
        Diagnostic::error()
            .with_code(code)
            .with_message(message)
            .with_note(format!("help: {remedy}"))
    }
}

fn text(error: &DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |it| it.to_string_lossy().into())
}
