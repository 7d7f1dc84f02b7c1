//! Messages over standard input and output. `lsp_server`'s own connection has an unbuffered channel, so it
//! cannot show whether another message is waiting.

use std::io::{self, stdin, stdout};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::Message;

pub(super) struct Connection {
    incoming: Receiver<io::Result<Message>>,
    next: Option<io::Result<Message>>,
}

impl Connection {
    pub(super) fn open() -> Self {
        let (sender, incoming) = channel();
        std::thread::spawn(move || {
            let mut input = stdin().lock();
            std::iter::from_fn(|| Message::read(&mut input).transpose())
                .try_for_each(|message| sender.send(message))
        });
        Self { incoming, next: None }
    }

    /// `None` once the editor has closed its end.
    pub(super) fn receive(&mut self) -> io::Result<Option<Message>> {
        self.next.take().or_else(|| self.incoming.recv().ok()).transpose()
    }

    /// The next message, if it has come.
    pub(super) fn waiting(&mut self) -> Option<&Message> {
        if self.next.is_none() {
            self.next = self.incoming.try_recv().ok();
        }
        self.next.as_ref()?.as_ref().ok()
    }

    pub(super) fn send(&self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut stdout().lock())
    }
}
