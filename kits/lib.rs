//! The sources of the kits, which `sessionproof init` copies. It is a crate so that they are packaged.

macro_rules! kit {
    ($kit:literal, $folder:literal: $($name:literal,)+) => {
        &[
            ("LICENSE", include_str!(concat!($kit, "/LICENSE"))),
            $(($name, include_str!(concat!($kit, "/", $folder, "/", $name)))),+
        ]
    };
}

/// The name and text of each file of the Node kit.
pub const NODE: &[(&str, &str)] = kit!("node", "src":
    "binary.mjs",
    "claims.mjs",
    "diagnosis.mjs",
    "errors.mjs",
    "host-harness.mjs",
    "host.d.mts",
    "host.mjs",
    "index.d.mts",
    "index.mjs",
    "methods.mjs",
    "operations.mjs",
    "payloads.mjs",
    "place.mjs",
    "rpc.mjs",
    "serve.mjs",
    "stdout.mjs",
    "testing.d.mts",
    "testing.mjs",
);

/// The name and text of each file of the Python kit.
pub const PYTHON: &[(&str, &str)] = kit!("python", "sessionproof":
    "__init__.py",
    "__main__.py",
    "_claims.py",
    "_diagnosis.py",
    "_errors.py",
    "_host_serve.py",
    "_host_types.py",
    "_host_world.py",
    "_methods.py",
    "_operations.py",
    "_payloads.py",
    "_rpc.py",
    "_runner.py",
    "_serve.py",
    "_stdout.py",
    "_types.py",
    "host.py",
    "py.typed",
    "testing.py",
);
