//! Sources on their way to being functions. Those of a batch are compiled together, a thread each.

use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cranelift_entity::PrimaryMap;
use cudarc::driver::result::module;
use cudarc::driver::sys::{CUfunction, CUmodule};

use super::{Counters, FunctionId};
use crate::cache::Cache;
use crate::{Error, Nvrtc};

/// NVRTC recurses over a kernel's nesting.
const COMPILER_STACK_BYTES: usize = 64 << 20;

pub(super) struct Code {
    compiler: Compiler,
    pending: Vec<(String, Vec<FunctionId>)>,
    modules: Vec<CUmodule>,
    functions: PrimaryMap<FunctionId, (String, CUfunction)>,
}

struct Compiler {
    nvrtc: Nvrtc,
    capability: i32,
    cache: Option<Cache>,
}

struct Image {
    code: Vec<u8>,
    was_cached: bool,
}

impl Code {
    pub fn new(nvrtc: Nvrtc, capability: i32) -> Code {
        let compiler = Compiler { nvrtc, capability, cache: Cache::of_user() };
        Code { compiler, pending: Vec::new(), modules: Vec::new(), functions: PrimaryMap::new() }
    }

    pub fn define<const N: usize>(&mut self, source: String, names: [&str; N]) -> [FunctionId; N] {
        let ids = names.map(|name| self.functions.push((name.to_owned(), std::ptr::null_mut())));
        self.pending.push((source, ids.to_vec()));
        ids
    }

    pub fn is_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn name(&self, function: FunctionId) -> &str {
        &self.functions[function].0
    }

    pub fn handle(&self, function: FunctionId) -> CUfunction {
        self.functions[function].1
    }

    pub fn build(&mut self, counters: &mut Counters) -> Result<(), Error> {
        let (sources, functions): (Vec<_>, Vec<_>) = self.pending.drain(..).unzip();
        for (image, functions) in self.compiler.images(&sources)?.into_iter().zip(functions) {
            counters.cache_hits += u64::from(image.was_cached);
            counters.compilations += u64::from(!image.was_cached);
            // SAFETY: it is a whole image, as NVRTC made it.
            let module = unsafe { module::load_data(image.code.as_ptr().cast()) }?;
            self.modules.push(module);
            for id in functions {
                let (name, handle) = &mut self.functions[id];
                let name = CString::new(name.as_str()).expect("it is an identifier");
                // SAFETY: the module is loaded.
                *handle = unsafe { module::get_function(module, name) }?;
            }
        }
        Ok(())
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: each is loaded, and the device has finished with it.
        self.modules.iter().for_each(|&module| _ = unsafe { module::unload(module) });
    }
}

impl Compiler {
    fn images(&self, sources: &[String]) -> Result<Vec<Image>, Error> {
        let images: Vec<OnceLock<_>> = sources.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed))
                && let Some(source) = sources.get(at)
            {
                images[at].get_or_init(|| self.image(source));
            }
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(sources.len());
        thread::scope(|scope| {
            for _ in 1..threads {
                // This thread does what one that cannot be started would have.
                _ = thread::Builder::new()
                    .stack_size(COMPILER_STACK_BYTES)
                    .spawn_scoped(scope, work);
            }
            work();
        });
        let images: Vec<Image> =
            images.into_iter().flat_map(OnceLock::into_inner).collect::<Result<_, _>>()?;
        if images.iter().any(|image| !image.was_cached) {
            _ = self.cache.as_ref().map(Cache::trim);
        }
        Ok(images)
    }

    fn image(&self, source: &str) -> Result<Image, Error> {
        let key = format!("{}\n{source}", self.nvrtc.settings(self.capability));
        if let Some(code) = self.cache.as_ref().and_then(|cache| cache.get(&key)) {
            return Ok(Image { code, was_cached: true });
        }
        let code = self.nvrtc.compile(source, self.capability)?;
        _ = self.cache.as_ref().map(|cache| cache.put(&key, &code));
        Ok(Image { code, was_cached: false })
    }
}
