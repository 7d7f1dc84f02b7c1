//! Workers that answer, crash, hang, and lose their parent. The worker is this program again.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use clinic_os::process::Exit;
use clinic_os::worker::{Deadline, Loss, Mode, Parent, Worker};

const ROLE: &str = "CLINIC_TEST_ROLE";

/// Starts `test` again in another process, where [`play_role`] takes over.
fn again(test: &str, role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture", "--quiet"]).env(ROLE, role);
    command
}

/// Returns only in the test's own process, with the name of the test.
fn play_role() -> String {
    let test = std::thread::current().name().unwrap().to_owned();
    match std::env::var(ROLE).as_deref() {
        Ok("worker") => serve(),
        Ok("foreground") => hang_with_a_worker(&test, Mode::Foreground),
        Ok("background") => hang_with_a_worker(&test, Mode::Background),
        _ => test,
    }
}

fn start(test: &str, mode: Mode) -> Worker {
    Worker::start(again(test, "worker"), mode).unwrap()
}

fn serve() -> ! {
    let parent = Parent::connect().unwrap();
    while let Some(request) = parent.request::<String>().unwrap() {
        eprintln!("asked to {request}");
        match request.split_once(' ').unwrap_or((&request, "")) {
            ("crash", _) => std::process::abort(),
            ("exit", _) => std::process::exit(3),
            ("hang", _) => hang(),
            ("reply-and-hang", _) => parent.reply(&()).map(|()| hang()).unwrap(),
            ("send", _) => parent.reply(&()).and_then(|()| parent.send_bytes(&bulk())).unwrap(),
            (_, text) => parent.reply(&text).unwrap(),
        }
    }
    std::process::exit(5)
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

/// More than a socket holds.
fn bulk() -> Vec<u8> {
    (0..3_000_000_u32).map(|index| (index % 251) as u8).collect()
}

fn hang_with_a_worker(test: &str, mode: Mode) -> ! {
    // The worker inherits a copy of standard output in either mode, which closes when it ends.
    // On Windows it inherits every handle that its parent has.
    #[cfg(unix)]
    let _inherited = rustix::io::dup(std::io::stdout()).unwrap();
    let mut worker = start(test, mode);
    worker.ask::<()>(&"reply-and-hang", Deadline::NEVER).unwrap();
    println!("the worker hangs");
    hang()
}

#[test]
fn a_worker_answers_until_it_is_told_to_finish() {
    let mut worker = start(&play_role(), Mode::Background);
    assert_eq!(worker.ask::<String>(&"echo one", Deadline::NEVER).unwrap(), "one");
    worker.ask::<()>(&"send", Deadline::NEVER).unwrap();
    assert!(worker.receive_bytes(Deadline::NEVER).unwrap() == bulk());
    assert_eq!(worker.finish().unwrap(), Exit::Code(5));
}

#[test]
fn a_crash_is_reported_with_what_was_written_since_the_last_reply() {
    let test = play_role();
    let end_by = |request: &str| {
        let mut worker = start(&test, Mode::Background);
        worker.ask::<String>(&"echo earlier", Deadline::NEVER).unwrap();
        let loss = worker.ask::<()>(&request, Deadline::NEVER).unwrap_err();
        let Loss::Ended { exit, log } = loss else { panic!("{loss:?}") };
        assert_eq!((log, worker.is_alive()), (format!("asked to {request}"), false));
        exit
    };
    let name = if cfg!(windows) { "abort or stack buffer overrun" } else { "SIGABRT" };
    assert!(matches!(end_by("crash"), Exit::Crashed(signal) if signal.name() == name));
    assert_eq!(end_by("exit"), Exit::Code(3));
}

#[test]
fn a_hang_ends_at_the_deadline_or_when_the_wait_is_cancelled() {
    let test = play_role();
    let cancelled = Deadline { is_cancelled: &|| true, ..Deadline::NEVER };
    for deadline in [Deadline::after(Duration::from_millis(100)), cancelled] {
        let mut worker = start(&test, Mode::Background);
        assert!(matches!(worker.ask::<()>(&"hang", deadline), Err(Loss::TimedOut)));
        let later = worker.ask::<String>(&"echo again", Deadline::NEVER);
        assert!(matches!(later, Err(Loss::Ended { exit: Exit::Killed(_), .. })), "{later:?}");
    }
}

#[test]
fn a_reply_of_another_type_is_no_crash() {
    let mut worker = start(&play_role(), Mode::Background);
    assert!(matches!(worker.ask::<u32>(&"echo text", Deadline::NEVER), Err(Loss::Broken(_))));
}

#[test]
fn a_worker_that_hangs_ends_when_its_parent_is_killed() {
    let test = play_role();
    for mode in ["foreground", "background"] {
        let mut parent = again(&test, mode);
        let mut parent = parent.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("the worker hangs")));
        parent.kill().and_then(|()| parent.wait()).unwrap();
        let (sender, closed) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(lines.count()));
        assert!(closed.recv_timeout(Duration::from_secs(120)).is_ok(), "the worker lives on");
    }
}
