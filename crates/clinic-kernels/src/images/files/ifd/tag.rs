//! The numbers of tags.

pub(crate) const SUBFILE_TYPE: u16 = 254;
pub(crate) const WIDTH: u16 = 256;
pub(crate) const HEIGHT: u16 = 257;
pub(crate) const BITS_PER_SAMPLE: u16 = 258;
pub(crate) const COMPRESSION: u16 = 259;
pub(crate) const PHOTOMETRIC: u16 = 262;
pub(crate) const FILL_ORDER: u16 = 266;
pub(crate) const DOCUMENT_NAME: u16 = 269;
pub(crate) const DESCRIPTION: u16 = 270;
pub(crate) const MODEL: u16 = 272;
pub(crate) const STRIP_OFFSETS: u16 = 273;
pub(crate) const ORIENTATION: u16 = 274;
pub(crate) const SAMPLES_PER_PIXEL: u16 = 277;
pub(crate) const ROWS_PER_STRIP: u16 = 278;
pub(crate) const STRIP_BYTE_COUNTS: u16 = 279;
pub(crate) const X_RESOLUTION: u16 = 282;
pub(crate) const Y_RESOLUTION: u16 = 283;
pub(crate) const PLANAR_CONFIGURATION: u16 = 284;
pub(crate) const RESOLUTION_UNIT: u16 = 296;
pub(crate) const SOFTWARE: u16 = 305;
pub(crate) const ARTIST: u16 = 315;
pub(crate) const PREDICTOR: u16 = 317;
pub(crate) const WHITE_POINT: u16 = 318;
pub(crate) const PRIMARIES: u16 = 319;
pub(crate) const COLOR_MAP: u16 = 320;
pub(crate) const TILE_WIDTH: u16 = 322;
pub(crate) const TILE_LENGTH: u16 = 323;
pub(crate) const TILE_OFFSETS: u16 = 324;
pub(crate) const TILE_BYTE_COUNTS: u16 = 325;
pub(crate) const SUB_IFDS: u16 = 330;
pub(crate) const EXTRA_SAMPLES: u16 = 338;
pub(crate) const SAMPLE_FORMAT: u16 = 339;
pub(crate) const JPEG_TABLES: u16 = 347;
pub(crate) const LUMA_SHARES: u16 = 529;
pub(crate) const SUBSAMPLING: u16 = 530;
pub(crate) const BLACK_AND_WHITE: u16 = 532;
pub(crate) const XMP: u16 = 700;
pub(crate) const COPYRIGHT: u16 = 33432;
pub(crate) const IPTC: u16 = 33723;
pub(crate) const PHOTOSHOP: u16 = 34377;
pub(crate) const EXIF: u16 = 34665;
pub(crate) const ICC_PROFILE: u16 = 34675;
pub(crate) const GPS: u16 = 34853;
pub(crate) const MAKER_NOTE: u16 = 37500;
pub(crate) const EXIF_WIDTH: u16 = 40962;
pub(crate) const EXIF_HEIGHT: u16 = 40963;
pub(crate) const INTEROPERABILITY: u16 = 40965;
pub(crate) const NO_DATA: u16 = 42113;
pub(crate) const PICTURE_INDEX: u16 = 45058;

pub(super) fn is_directory(tag: u16) -> bool {
    matches!(tag, EXIF | GPS | INTEROPERABILITY)
}

/// GeoTIFF's tags, GDAL's, and the coefficients of a satellite's camera.
pub(crate) fn is_georeferencing(tag: u16) -> bool {
    matches!(tag, 33550 | 33920 | 33922 | 34264 | 34735..=34737 | 42112 | NO_DATA | 50844)
}

pub(crate) fn name(tag: u16) -> String {
    let name = match tag {
        DESCRIPTION => "the description",
        SOFTWARE => "the software's name",
        ARTIST => "the artist",
        COPYRIGHT => "the copyright",
        SUB_IFDS => "further pictures (SubIFDs)",
        EXIF => "Exif",
        GPS => "the GPS position",
        MAKER_NOTE => "the maker's note",
        NO_DATA => "the value for no data",
        42112 => "GDAL's metadata",
        _ if is_georeferencing(tag) => "the georeferencing",
        _ => return format!("the TIFF tag {tag}"),
    };
    name.to_owned()
}
