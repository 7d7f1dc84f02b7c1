//! OpenEXR. The picture is the first set of colour channels, and all else stays around it.

use std::io::Cursor;
use std::sync::Arc;

use exr::image::FlatImage;
use exr::meta::attribute::Chromaticities;
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData};
use exr::prelude::{
    AnyChannel, AnyChannels, Compression, Encoding, FlatSamples, Image, Layer, LayerAttributes,
    LineOrder, ReadChannels, ReadLayers, Vec2, WritableImage, f16, read,
};

use super::fact::Fact;
use super::{Container, Metadata, Still, damaged};
use crate::images::{Color, Depth, Error, Format, Picture};

/// The attributes that every file has, and those that become facts.
const PLAIN: [&str; 15] = [
    "channels",
    "chromaticities",
    "chunkCount",
    "compression",
    "dataWindow",
    "displayWindow",
    "lineOrder",
    "name",
    "pixelAspectRatio",
    "screenWindowCenter",
    "screenWindowWidth",
    "tiles",
    "type",
    "version",
    "maxSamplesPerPixel",
];

/// A whole file, and where the picture lies in it.
#[derive(Clone, Debug)]
pub(super) struct Layers {
    image: FlatImage,
    layer: usize,
    colors: Vec<usize>,
    alpha: Option<usize>,
    /// The names of the attributes that no other container has.
    attributes: Vec<String>,
}

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let refusal = |error| match error {
        exr::error::Error::NotSupported(cause) => {
            Error::Input(format!("this EXR is not supported: {cause}"))
        }
        _ => damaged("EXR", error),
    };
    let headers = MetaData::read_from_buffered(file, false).map_err(refusal)?.headers;
    let mut metadata = Metadata::new(Container::Exr, None, None);
    for header in &headers {
        Format::gray(header.layer_size.0, header.layer_size.1, Depth::Float).checked()?;
        if header.deep {
            return Err(Error::input("this EXR is not supported: it has deep data"));
        }
        if matches!(header.blocks, BlockDescription::Tiles(it) if it.level_mode != exr::meta::attribute::LevelMode::Singular)
        {
            metadata.lost.push("the smaller levels".to_owned());
        }
    }
    let reader = read().no_deep_data().largest_resolution_level().all_channels().all_layers();
    let image =
        reader.all_attributes().non_parallel().from_buffered(Cursor::new(file)).map_err(refusal)?;
    let layers = Layers::find(image, &headers).ok_or_else(|| {
        Error::input("this EXR is not supported: it has neither R, G and B of floats, nor Y")
    })?;
    let layer = &layers.image.layer_data[layers.layer];
    let planes = Vec::from_iter(layers.colors.iter().chain(&layers.alpha));
    let format = Format::with_planes([layer.size.0, layer.size.1], planes.len(), Depth::Float);
    let samples =
        planes.iter().flat_map(|&&it| layer.channel_data.list[it].sample_data.values_as_f32());
    let picture = Picture::new(format, samples.flat_map(f32::to_ne_bytes).collect())?;
    metadata.is_premultiplied = format.has_alpha;
    metadata.unfiltered = layers.other_channels();
    metadata.layers = Some(Arc::new(layers));
    Ok(Still { picture, metadata })
}

impl Layers {
    fn find(image: FlatImage, headers: &[Header]) -> Option<Self> {
        let (layer, (colors, alpha)) = (image.layer_data.iter().enumerate())
            .find_map(|(index, layer)| Some((index, find_channels(&layer.channel_data.list)?)))?;
        let names = headers.iter().flat_map(Header::all_named_attributes);
        let names = names.map(|(name, _)| name.escape_ascii().to_string());
        let attributes = names.filter(|name| !PLAIN.contains(&&**name)).collect();
        Some(Self { image, layer, colors, alpha, attributes })
    }

    fn other_channels(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (layer, Layer { channel_data, attributes, .. }) in
            self.image.layer_data.iter().enumerate()
        {
            let part = attributes
                .layer_name
                .as_ref()
                .map(|name| format!(" of `{name}`"))
                .unwrap_or_default();
            for (index, channel) in channel_data.list.iter().enumerate() {
                if layer != self.layer || !self.colors.contains(&index) && self.alpha != Some(index)
                {
                    names.push(format!("the channel `{}`{part}", channel.name));
                }
            }
        }
        names
    }

    /// For another container.
    pub(super) fn export(&self, metadata: &mut Metadata) {
        let (shared, layer) = (&self.image.attributes, &self.image.layer_data[self.layer]);
        metadata.lost.extend(self.other_channels());
        metadata.lost.extend(self.attributes.iter().map(|name| format!("the attribute `{name}`")));
        let window = shared.display_window;
        if (window.position, window.size, shared.pixel_aspect)
            != (layer.attributes.layer_position, layer.size, 1.0)
        {
            metadata.lost.push("the display window".to_owned());
        }
        if let Some(Chromaticities { white, red, green, blue }) = shared.chromaticities {
            let points = [white.0, white.1, red.0, red.1, green.0, green.1, blue.0, blue.1];
            metadata.facts.push(Fact::Chromaticities(points.map(f64::from)));
        }
    }

    /// For a picture from another container.
    fn new(format: Format, facts: &[Fact]) -> Option<Self> {
        let colors: &[&str] = if format.color == Color::Rgb { &["R", "G", "B"] } else { &["Y"] };
        let names = colors.iter().copied().chain(format.has_alpha.then_some("A"));
        let channels = names.map(|name| AnyChannel::new(name, FlatSamples::F32(Vec::new())));
        let (size, channels) =
            ((format.width, format.height), AnyChannels::sort(channels.collect()));
        let layer =
            Layer::new(size, LayerAttributes::default(), Encoding::SMALL_LOSSLESS, channels);
        let mut attributes = Image::from_layer(layer.clone()).attributes;
        for fact in facts {
            if let Fact::Chromaticities(points) = fact {
                let [white, red, green, blue] =
                    [0, 2, 4, 6].map(|at| Vec2(points[at] as f32, points[at + 1] as f32));
                attributes.chromaticities = Some(Chromaticities { red, green, blue, white });
            }
        }
        Self::find(Image { attributes, layer_data: [layer].into_iter().collect() }, &[])
    }
}

/// Those of colour, and that of alpha. A renderer's passes have prefixes, as in `diffuse.R`.
fn find_channels(channels: &[AnyChannel<FlatSamples>]) -> Option<(Vec<usize>, Option<usize>)> {
    let names = Vec::from_iter(channels.iter().map(|channel| channel.name.to_string()));
    let is_float = |index: &usize| !matches!(channels[*index].sample_data, FlatSamples::U32(_));
    let mut prefixes =
        Vec::from_iter(names.iter().map(|it| it.trim_end_matches(|letter| letter != '.')));
    // Blender's finished picture comes before its passes.
    prefixes.sort_by_key(|prefix| (!prefix.is_empty(), !prefix.ends_with("Combined.")));
    let named = prefixes.into_iter().find_map(|prefix| {
        let find = |last: &str| {
            let wanted = format!("{prefix}{last}");
            names.iter().position(|name| name.eq_ignore_ascii_case(&wanted)).filter(is_float)
        };
        let all = |lasts: &[&str]| lasts.iter().map(|last| find(last)).collect::<Option<Vec<_>>>();
        Some((
            all(&["R", "G", "B"]).or_else(|| all(&["Y"]).filter(|_| find("X").is_none()))?,
            find("A"),
        ))
    });
    named.or_else(|| (channels.len() == 1 && is_float(&0)).then(|| (vec![0], None)))
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> exr::error::Result<Vec<u8>> {
    let format = picture.format;
    let own = metadata.layers.as_deref().cloned().or_else(|| Layers::new(format, &metadata.facts));
    let Layers { mut image, layer, colors, alpha, .. } = own.expect("a new file has colours");
    // Gray edges fill all the colours that the input had.
    let planes = (0..format.color_planes()).cycle().zip(colors);
    for (plane, channel) in
        planes.chain(alpha.filter(|_| format.has_alpha).map(|it| (format.planes() - 1, it)))
    {
        let values = picture.bytes[format.span(plane..plane + 1)].as_chunks().0.iter();
        let values = values.map(|bytes| f32::from_ne_bytes(*bytes));
        let samples = &mut image.layer_data[layer].channel_data.list[channel].sample_data;
        *samples = match samples {
            FlatSamples::F16(_) => FlatSamples::F16(values.map(f16::from_f32).collect()),
            _ => FlatSamples::F32(values.collect()),
        };
    }
    for Layer { encoding, .. } in &mut image.layer_data {
        if encoding.compression.may_loose_data() {
            encoding.compression = Compression::ZIP16;
        }
        if encoding.line_order == LineOrder::Unspecified {
            encoding.line_order = LineOrder::Increasing;
        }
    }
    let mut file = Cursor::new(Vec::new());
    image.write().non_parallel().to_buffered(&mut file)?;
    Ok(file.into_inner())
}
