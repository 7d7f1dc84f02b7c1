fn main() {
    // Loaders close a library that they have no use for, while drivers still point into this one.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
