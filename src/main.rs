/// musl's allocator, which the Linux release would have, lets one thread in at a time. glibc's loses hundreds
/// of megabytes between the decoders of a large zip.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> std::process::ExitCode {
    tfenv::cli::main()
}
