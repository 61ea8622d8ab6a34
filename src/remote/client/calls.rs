//! Asking a host something from outside the dispatcher: through the dispatcher if there is one, and else directly.

use std::time::Duration;

use super::session::{Session, await_frame};
use crate::base::host::{Host, HostError, HostName};
use crate::hub::queue::{Key, Queue};
use crate::remote::protocol::{Call, Down, Examination, Findings, Reply, Up};
use crate::remote::transport::dial::{Connection, Greeting};
use crate::team::TeamId;
use crate::team::store::Teams;
use crate::team::store::dispatcher_lock::is_running;
use crate::unit::Remote;

/// How long a person is kept waiting for a relay, and then for its answer.
const TIMEOUT: Duration = Duration::from_secs(30);

/// What a host said of itself.
pub type Examined = Result<(Greeting, Findings), HostError>;

/// What other processes ask of `host` through the dispatcher of `team`.
pub(super) fn queue<'h>(teams: Teams<'h>, team: &TeamId, host: &HostName) -> Queue<'h, Call, Reply> {
    Queue::at(teams.roster.hub, teams.file(team, "calls").join(host.as_str()))
}

/// Has the host of a ship that is `remote` do `call`.
pub fn call(teams: Teams, remote: &Remote, call: Call) -> Reply {
    let (hub, key) = (teams.roster.hub, Key::unique());
    let team: TeamId = remote.team.parse().map_err(HostError::failed)?;
    if remote.is_in_touch(hub) {
        let queue = queue(teams, &team, &remote.host);
        queue.ask(&key, &call)?;
        remote.wake_dispatcher();
        let reply = queue.await_answer(&key, TIMEOUT, || remote.is_in_touch(hub));
        queue.withdraw(&key)?;
        return reply.ok_or(HostError::NotConnected)?;
    }
    // A second relay would end the dispatcher's, and a new job would not find the ships of the last.
    let host = teams.load(&team)?.and_then(|team| team.hosts().find(|host| host.name == remote.host));
    let host =
        host.filter(|_| !remote.transient && !is_running(teams, &team)).ok_or(HostError::NotConnected)?;
    let mut session = Session::open(teams, &team, &host, |waited| waited < TIMEOUT)?;
    session.place(key, call)?;
    await_frame(&mut session.connection, TIMEOUT, |frame| {
        if let Up::Reply(_, reply) = frame { Some(reply) } else { None }
    })?
}

/// Dials each host, side by side, and has it look at itself. Nothing is written there.
pub fn examine(hosts: Vec<(Host, Examination)>) -> Vec<(Host, Examined)> {
    let ask = |host: &Host, examination: Examination| {
        let mut connection = Connection::open(host)?;
        let greeting = connection
            .greeting(|waited| waited < TIMEOUT && !crate::base::process::interrupt::Interrupt::has_come())?;
        connection.send(&Down::Examine(Box::new(examination)));
        let pick = |frame| if let Up::Examined(findings) = frame { Some(findings) } else { None };
        Ok((greeting, await_frame(&mut connection, 2 * TIMEOUT, pick)?))
    };
    std::thread::scope(|threads| {
        let asking = hosts.into_iter().map(|(host, examination)| {
            threads.spawn(move || {
                let found = ask(&host, examination);
                (host, found)
            })
        });
        asking.collect::<Vec<_>>().into_iter().filter_map(|thread| thread.join().ok()).collect()
    })
}
