//! The `[tensorflow]` table.

use super::tables::tool_table;

tool_table! {
    /// The TensorFlow to build. It turns on that release's version rules, its variables and `tfenv build`.
    TensorflowTable {
        /// Whether to build with CUDA. Default: whether there is a `[cuda]` table.
        gpu: Option<bool>,
        /// The GPUs to compile for, such as ["6.1", "7.0"]. Default: ["6.0", "7.0"].
        compute_capabilities: Vec<super::Version>,
        /// The absolute path of the folder that Bazel builds in, which may start with `{{ prefix }}`.
        /// Default: "C:/b" on Windows, where it must be short, and Bazel's own on Linux.
        output_root: Option<String>,
    }
}

impl super::Tables {
    /// Whether TensorFlow is to be built with CUDA.
    pub fn wants_gpu(&self) -> bool {
        self.tensorflow.as_ref().is_some_and(|table| table.gpu.unwrap_or(self.cuda.is_some()))
    }
}
