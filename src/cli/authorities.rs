//! Making a store's `sslrootcert` the only authority that this process trusts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::store;

/// The database driver also trusts what `SSL_CERT_FILE` names, or else the system's authorities, and safe code cannot set
/// a variable. So if need be, the process starts again in place, with the same arguments and id. If that fails, opening
/// the store says what to set.
pub fn trust_only_those_of(stores: &[&str]) {
    let Some(file) = stores.iter().find_map(|store| store::authorities(store)) else { return };
    if !store::replaces_system_authorities(&file)
        && let Ok(program) = std::env::current_exe()
    {
        let arguments = std::env::args_os().skip(1);
        let _ = Command::new(program).args(arguments).env("SSL_CERT_FILE", file).env_remove("SSL_CERT_DIR").exec();
    }
}
