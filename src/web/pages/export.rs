//! Lists as CSV.

use actix_web::HttpResponse;
use actix_web::http::header::ContentDisposition;

use super::Shown;
use super::page::internal;
use crate::app::views::{FieldView, Outline, Outlook};
use crate::domain::time::Time;

pub fn deprecations(outlines: &[&Outline]) -> Shown {
    let header = "cluster,topic,deprecation,replacement,owner,stage,stop_writing,stop_writing_earliest,\
        stop_writing_latest,remove,remove_earliest,remove_latest,blockers,at_risk,closed";
    let step = |outlook: Option<Outlook>| {
        outlook.map_or_else(Default::default, |Outlook { verdict, forecast }| {
            [verdict.to_string(), moment(forecast.earliest), moment(forecast.latest)]
        })
    };
    let rows = outlines.iter().map(|outline| {
        let own = &outline.deprecation;
        let (title, stage) = (own.title.replace('`', ""), outline.stage.to_string());
        let about = [
            Some(&own.cluster),
            Some(&own.topic),
            Some(&title),
            own.replacement.as_ref(),
            own.terms.owner.as_ref(),
            Some(&stage),
        ];
        let rest = [names(&outline.blockers), names(&outline.endangered), moment(own.closed_at)];
        [&about.map(names)[..], &step(outline.stop_writing), &step(Some(outline.remove)), &rest].concat()
    });
    download("deprecations.csv", header, rows)
}

pub fn fields(fields: &[FieldView]) -> Shown {
    let rows = fields.iter().map(|field| {
        vec![
            as_text(field.path.to_string()),
            field.types.to_string(),
            field.seen.count.to_string(),
            field.share.to_string(),
            moment(Some(field.seen.first_seen)),
            moment(Some(field.seen.last_seen)),
            names(&field.read_by),
            names(&field.fallback_of),
            names(&field.unknown_to),
        ]
    });
    download("fields.csv", "field,types,messages,share,first_seen,last_seen,read_by,fallback_of,unknown_to", rows)
}

fn download(name: &str, header: &str, rows: impl Iterator<Item = Vec<String>>) -> Shown {
    // Without the byte-order mark, Excel does not read the file as UTF-8.
    let start = format!("\u{feff}{header}\n").into_bytes();
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(start);
    for row in rows {
        writer.write_record(row).map_err(internal)?;
    }
    let body = writer.into_inner().map_err(|error| internal(error.into_error()))?;
    Ok(HttpResponse::Ok()
        .content_type("text/csv; charset=utf-8")
        .insert_header(ContentDisposition::attachment(name))
        .body(body))
}

fn moment(moment: Option<Time>) -> String {
    moment.map(|at| at.format("%FT%TZ").to_string()).unwrap_or_default()
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    as_text(names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", "))
}

/// An apostrophe keeps a spreadsheet from taking a name for a formula, a number, a date or a truth value.
fn as_text(name: String) -> String {
    let lower = name.to_lowercase();
    let word = lower.trim_end_matches(|c: char| c.is_ascii_digit() || " -/.,".contains(c));
    let months = "january february march april may june july august september october november december";
    let is_date = word.len() >= 3 && word != lower && months.split(' ').any(|month| month.starts_with(word));
    let is_plain = lower.chars().next().is_none_or(|first| first.is_alphabetic() || first == '_');
    if is_plain && !is_date && !matches!(lower.as_str(), "true" | "false") { name } else { format!("'{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        for name in ["=1+1", "+a", "-a", "@type", "\t=a", " =a", "＝a", "007", "1.10", "TRUE", "mar-1", "SEPT2"] {
            assert_eq!(as_text(name.to_owned()), format!("'{name}"));
        }
        for name in ["", "amount", "_id", "größe", "market1", "may"] {
            assert_eq!(as_text(name.to_owned()), name);
        }
    }
}
