//! A real `sshd` on loopback, with a host name and a home of its own.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::{World, until, write};

pub struct Sshd {
    pub home: PathBuf,
    name: String,
    port: u16,
    server: Option<Child>,
}

impl Sshd {
    /// Starts one, and teaches the world's `ssh` to reach it as `name`. Its `PATH` has the world's stand-ins and, if
    /// it `has_programs`, ours. Each connection notes its client in `ssh.NAME`, and its end here in `sessions`.
    pub fn start(w: &World, name: &str, has_programs: bool) -> Self {
        let home = w.home.join(name);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let has_ours = |folder: &&str| std::path::Path::new(folder).join("legion").exists();
        let path = w.path();
        let path =
            path.split(':').filter(|folder| has_programs || !has_ours(folder)).collect::<Vec<_>>().join(":");
        // A login that prints, and does not end its line, must do no harm.
        write(
            &home.join(".profile"),
            format!("printf 'Welcome to {name}'; export PATH='{path}' HERE=$(uname -n)\n"),
        );
        let (top, own) = (w.home.display(), home.display());
        write(
            &home.join("sshd_config"),
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {own}/key\nPidFile none\nAuthorizedKeysFile {top}/id.pub\n\
                 StrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\nUseDNS no\n\
                 SetEnv HOME={own} SHELL=/bin/sh TMUX_TMPDIR={top} GIT_CONFIG_NOSYSTEM=1 LANG=C.UTF-8\n\
                 ForceCommand cd; echo $PPID >>sessions; eval \"$SSH_ORIGINAL_COMMAND\"\n"
            ),
        );
        w.sh(&format!(
            r#"cd; ssh-keygen -q -t ed25519 -N '' -f {own}/key; [ -e id ] || ssh-keygen -q -t ed25519 -N '' -f id
               echo "[127.0.0.1]:{port} $(cat {own}/key.pub)" >>known_hosts
               printf '%s\n' 'Host {name}' 'HostName 127.0.0.1' 'Port {port}' "IdentityFile $PWD/id" 'IdentitiesOnly yes' \
                   'IdentityAgent none' "UserKnownHostsFile $PWD/known_hosts" >>ssh_config
               [ "$(id -u)" != 0 ] || mkdir -p /run/sshd"#
        ));
        // `ssh` looks for its settings in the account's home, whatever `$HOME` says.
        let real =
            which::which("ssh").unwrap_or_else(|_| panic!("these tests need OpenSSH: see scripts/test"));
        let noted = r#"for word; do [ ! -d "$HOME/$word" ] || echo $$ >"$HOME/ssh.$word"; done"#;
        w.stand_in("ssh", &format!("{noted}\nexec {} -F {top}/ssh_config \"$@\"", real.display()));
        let mut sshd = Self { home, name: name.to_owned(), port, server: None };
        sshd.revive();
        sshd
    }

    pub fn revive(&mut self) {
        let as_a_user = ["--user", "--map-current-user", "--keep-caps"];
        let script = format!(
            "hostname {} && exec /usr/sbin/sshd -D -e -f {}/sshd_config",
            self.name,
            self.home.display()
        );
        let mut command = Command::new("unshare");
        command
            .args(as_a_user.iter().filter(|_| !rustix::process::geteuid().is_root()))
            .args(["--uts", "sh", "-c", &script]);
        let log = std::fs::File::create(self.home.join("sshd.log")).unwrap();
        let server = self
            .server
            .insert(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap());
        until("sshd to listen", || {
            let said = || std::fs::read_to_string(self.home.join("sshd.log"));
            assert!(
                server.try_wait().unwrap().is_none(),
                "sshd cannot run in a namespace here: {:?}",
                said()
            );
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    /// Kills the server and its end of every connection.
    pub fn kill(&mut self) {
        let Some(mut server) = self.server.take() else { return };
        let listed = std::fs::read_to_string(self.home.join("sessions")).unwrap_or_default();
        // One that has ended may have left its number to a stranger, which would be in another namespace.
        let namespace = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/uts")).ok();
        let own = namespace(&server.id().to_string());
        let sessions: Vec<_> = listed.lines().filter(|pid| own.is_some() && namespace(pid) == own).collect();
        server.kill().and_then(|()| server.wait()).unwrap();
        Command::new("kill").arg("-KILL").args(sessions).stderr(Stdio::null()).status().unwrap();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.kill();
    }
}
