//! The `[tensorflow]` table.

use super::tables::tool_table;

tool_table! {
    /// The TensorFlow to build. It turns on that release's version rules, its variables and `tfenv build`.
    TensorflowTable {
        /// Whether to build with CUDA.
        gpu: Option<bool>,
        /// The GPUs to compile for, such as ["6.1", "7.0"].
        compute_capabilities: Vec<super::Version>,
    }
}
