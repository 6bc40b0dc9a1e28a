fn main() -> std::process::ExitCode {
    glprof::cli::main()
}
