//! Runs a real MIT Kerberos KDC, for the realm `RIG.TEST`.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths::cached;
use crate::ports::free_address;
use crate::process::Process;

pub struct Kdc {
    /// The path of the Kerberos configuration, which clients use too.
    pub config: PathBuf,
    _process: Process,
}

impl Kdc {
    /// Creates the realm in `folder`, runs each of `commands` in kadmin, and starts the KDC.
    pub fn start(folder: &Path, commands: &[&str]) -> Self {
        let address = free_address();
        let config = folder.join("kerberos.conf");
        let unpacked = cached("krb5-kdc/usr");
        let libraries =
            unpacked.join("lib").read_dir().unwrap().map(|entry| entry.unwrap().path().join("krb5/plugins/kdb"));
        let modules = libraries.into_iter().find(|path| path.is_dir()).unwrap();
        let data = folder.display();
        let settings = format!(
            "[libdefaults]
            default_realm = RIG.TEST
            dns_lookup_kdc = false
            dns_lookup_realm = false
            dns_canonicalize_hostname = false
            rdns = false
            [realms]
            RIG.TEST = {{
                kdc = {address}
                kdc_listen = {address}
                kdc_tcp_listen = {address}
                database_name = {data}/principals
                key_stash_file = {data}/stash
            }}
            [dbmodules]
            db_module_dir = {}
            ",
            modules.display()
        );
        std::fs::write(&config, settings).unwrap();
        let program = |name| unpacked.join("sbin").join(name);
        let variables = [("KRB5_CONFIG", &config), ("KRB5_KDC_PROFILE", &config)];
        let run = |name, arguments: &[&str]| {
            let output =
                Command::new(program(name)).args(arguments).envs(variables).current_dir(folder).output().unwrap();
            assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        };
        run("kdb5_util", &["create", "-s", "-P", "master"]);
        for command in commands.iter() {
            run("kadmin.local", &["-p", "admin", "-q", command]);
        }
        let mut process = Process::start(program("krb5kdc"), |kdc| kdc.arg("-n").envs(variables));
        process.wait_until_serving("the KDC", || TcpStream::connect(&address).is_ok());
        Self { config, _process: process }
    }
}
