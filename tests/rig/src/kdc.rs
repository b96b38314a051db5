//! A real MIT Kerberos KDC, for the realm `RIG.TEST`.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Process, cached, free_address};

pub struct Kdc {
    /// For clients too.
    pub config: PathBuf,
    _process: Process,
}

impl Kdc {
    /// Each of `commands` is for kadmin, and runs in `folder`.
    pub fn start(folder: &Path, commands: &[&str]) -> Self {
        let (address, config, unpacked) = (free_address(), folder.join("kerberos.conf"), cached("krb5-kdc/usr"));
        let libraries = unpacked.join("lib").read_dir().unwrap().map(|it| it.unwrap().path().join("krb5/plugins/kdb"));
        let (modules, data) = (libraries.into_iter().find(|it| it.is_dir()).unwrap(), folder.display());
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
        let (program, variables) =
            (|name| unpacked.join("sbin").join(name), [("KRB5_CONFIG", &config), ("KRB5_KDC_PROFILE", &config)]);
        let run = |name, arguments: &[&str]| {
            let output =
                Command::new(program(name)).args(arguments).envs(variables).current_dir(folder).output().unwrap();
            assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        };
        run("kdb5_util", &["create", "-s", "-P", "master"]);
        commands.iter().for_each(|command| run("kadmin.local", &["-p", "admin", "-q", command]));
        let mut process = Process::start(program("krb5kdc"), |kdc| kdc.arg("-n").envs(variables));
        process.wait_until_serving("the KDC", || TcpStream::connect(&address).is_ok());
        Self { config, _process: process }
    }
}
