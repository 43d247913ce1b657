//! The stylesheet, script and icon, from inside the binary.

use std::sync::LazyLock;

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, web};

use super::Shown;
use crate::domain::deprecation::digest;
use crate::web::error::Failure;

const STYLE: &str = concat!(
    include_str!("../../../assets/base.css"),
    include_str!("../../../assets/parts.css"),
    include_str!("../../../assets/pages.css"),
    include_str!("../../../assets/charts.css")
);

/// Each one's name, type and text.
const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("refresh.js", "text/javascript; charset=utf-8", include_str!("../../../assets/refresh.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../../assets/icon.svg")),
];

/// The link changes with the contents, so a browser may keep what it fetched.
pub fn link(name: &str) -> String {
    static VERSION: LazyLock<String> = LazyLock::new(|| digest(&ASSETS));
    format!("/assets/{name}?v={}", *VERSION)
}

pub async fn serve(name: web::Path<String>) -> Shown {
    let (_, kind, text) = ASSETS
        .into_iter()
        .find(|(known, ..)| *known == *name)
        .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, format!("there is no asset `{name}`")))?;
    Ok(HttpResponse::Ok().content_type(kind).insert_header(("Cache-Control", "max-age=86400")).body(text))
}
