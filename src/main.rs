fn main() -> std::process::ExitCode {
    tfenv::cli::main()
}
