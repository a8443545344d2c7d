//! The manifests of `manifests/`, which the binary carries.

pub struct Shipped {
    pub name: &'static str,
    pub manifest: &'static str,
    pub lock: Option<&'static str>,
}

macro_rules! shipped {
    ($name:literal) => {
        Shipped {
            name: $name,
            manifest: include_str!(concat!("../../manifests/", $name, ".toml")),
            lock: None,
        }
    };
    ($name:literal, locked) => {
        Shipped { lock: Some(include_str!(concat!("../../manifests/", $name, ".lock"))), ..shipped!($name) }
    };
}

pub const SHIPPED: &[Shipped] = &[shipped!("tf2.17-linux-gpu", locked), shipped!("tf2.17-linux-cpu", locked)];
