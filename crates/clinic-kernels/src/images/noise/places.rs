//! Where in a clip the noise is measured.

const PLACES: usize = 5;

/// The indices of the frames that are measured, each once. They avoid the ends, where video is often black.
pub fn indices(frames: usize) -> Vec<usize> {
    let mut indices =
        Vec::from_iter((0..PLACES).map(|place| (2 * place + 1) * frames / (2 * PLACES)));
    indices.dedup();
    indices
}
