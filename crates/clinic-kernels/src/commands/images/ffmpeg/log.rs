//! Reads the lines of ffmpeg's log, which are `[component @ address] [level] text`.

/// The first errors name the cause, and the rest follow from it.
const MOST_QUOTED: usize = 3;
/// A damaged file can give errors without end.
const MOST_KEPT: usize = 1000;

/// What the filter `showinfo` says of a frame.
pub(super) struct FrameInfo {
    pub(super) time: Option<i64>,
    /// Its size and pixel format.
    pub(super) shape: String,
    /// Whether the top field comes first, if the frame is interlaced.
    pub(super) field_order: Option<bool>,
}

impl FrameInfo {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let field = |name| line.split_once(name)?.1.split_whitespace().next();
        field(" pts_time:")?;
        let shape = format!("{} {}", field(" s:")?, field(" fmt:")?);
        let field_order = field(" i:").filter(|&mark| mark != "P").map(|mark| mark == "T");
        Some(Self { time: field(" pts:")?.parse().ok(), shape, field_order })
    }
}

pub(super) struct Message {
    /// Such as a demuxer's name, or nothing for the program itself.
    pub(super) component: String,
    pub(super) text: String,
}

/// The first error of each kind.
#[derive(Default)]
pub(super) struct Errors(Vec<Message>);

impl Errors {
    pub(super) fn note(&mut self, line: &str) {
        let Some(error) = Message::error(line).filter(|_| self.0.len() < MOST_KEPT) else { return };
        if !self.0.iter().any(|known| known.words().eq(error.words())) {
            self.0.push(error);
        }
    }

    /// The first few that are `wanted`, if any is.
    pub(super) fn quote(&self, wanted: impl Fn(&Message) -> bool) -> Option<String> {
        let errors = self.0.iter().filter(|error| wanted(error)).take(MOST_QUOTED);
        let texts = Vec::from_iter(errors.map(|error| &*error.text));
        (!texts.is_empty()).then(|| format!("ffmpeg says: {}", texts.join("; ")))
    }
}

impl Message {
    fn error(mut line: &str) -> Option<Self> {
        let mut component = "";
        loop {
            let (tag, rest) = line.strip_prefix('[')?.split_once("] ")?;
            let Some((name, _)) = tag.split_once(" @ ") else {
                let message =
                    Self { component: component.to_owned(), text: rest.trim().to_owned() };
                return matches!(tag, "error" | "fatal" | "panic").then_some(message);
            };
            (component, line) = (name, rest);
        }
    }

    /// Without the numbers, in which errors of one kind differ.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split(' ').filter(|word| !word.contains(|it: char| it.is_ascii_digit()))
    }
}
