"""The capture agent for C, C++ and Rust, which runs in gdb and only ever reads the program."""
