//! The CUDA toolkit.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::location::Location;
use crate::manifest::{Manifest, ToolTable};

/// The compiler, the programs that TensorFlow's crosstool calls, and what its sources include and link.
const PACKAGES: &[&str] = &[
    "cuda-nvcc",
    "cuda-cuobjdump",
    "cuda-nvdisasm",
    "cuda-nvprune",
    "cuda-cudart-dev",
    "cuda-cupti-dev",
    "cuda-nvml-dev",
    "cuda-nvrtc-dev",
    "cuda-nvtx-dev",
    "cuda-profiler-api",
    "libcublas-dev",
    "libcufft-dev",
    "libcurand-dev",
    "libcusolver-dev",
    "libcusparse-dev",
    "libnvjitlink-dev",
];
const HEADERS: &[&str] =
    &["cuda.h", "cublas_api.h", "cufft.h", "curand.h", "cusolver_common.h", "cusparse.h"];

pub struct Cuda;

fn predates_conda_forge(table: &ToolTable) -> bool {
    table.version.as_ref().is_some_and(|version| version.is_before(&[12]))
}

impl Tool for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.cuda.clone()
    }

    fn conda_specs(&self, manifest: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        if predates_conda_forge(table) {
            let next_step =
                "choose 12 or later; for the run-time libraries alone, list `cudatoolkit` under `[conda]`";
            return Err(manifest.error_at(
                &["cuda", "version"],
                "conda-forge has no nvcc before CUDA 12",
                next_step,
            ));
        }
        let mut specs = vec![Spec::new("cuda-version", table.version.as_ref())];
        specs.extend(PACKAGES.iter().map(|package| Spec::new(package, None)));
        if !manifest.target().is_windows() {
            specs.push(Spec::new("cuda-driver-dev", None));
        }
        Ok(specs)
    }

    fn check_location(&self, _: &Manifest, location: &Location) -> Result<()> {
        super::require_plain_path("nvcc", location)
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let root = site.platform().pick("conda", "conda/Library");
        let include = site.platform().pick("targets/x86_64-linux/include", "include");
        site.require_programs(self.name(), &["nvcc"])?;
        let headers = HEADERS.iter().map(|header| format!("{root}/{include}/{header}"));
        site.require(self.name(), headers.chain([format!("{root}/nvvm/libdevice/libdevice.10.bc")]))?;
        site.env.set_path("CUDA_PATH", root);
        site.env.set_path("CUDA_HOME", root);
        Ok(())
    }
}
