//! What tools keep about one object.

use std::any::Any;
use std::sync::{Arc, Mutex};

use crate::lock;

/// At most one value of each type, dropped with the object's record. A tool's types are private, so no other
/// tool can reach its values.
#[derive(Default)]
pub struct Attachments(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Attachments {
    /// The value is made when it is first asked for.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = lock(&self.0);
        values.iter().find_map(|value| value.clone().downcast().ok()).unwrap_or_else(|| {
            let value = Arc::<T>::default();
            values.push(value.clone());
            value
        })
    }
}
