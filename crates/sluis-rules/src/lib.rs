//! Rule languages, compiled to one program.
