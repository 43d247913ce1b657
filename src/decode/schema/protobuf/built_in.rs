//! Files that Confluent's serializers import without registering them: its own, and Google's common types.

/// The names and numbers are those that Google publishes as `google/type/NAME.proto`.
const COMMON_TYPES: [(&str, &str); 16] = [
    (
        "calendar_period",
        "enum CalendarPeriod { CALENDAR_PERIOD_UNSPECIFIED = 0; DAY = 1; WEEK = 2; FORTNIGHT = 3; MONTH = 4;
            QUARTER = 5; HALF = 6; YEAR = 7; }",
    ),
    (
        "color",
        "import 'google/protobuf/wrappers.proto';
        message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }",
    ),
    ("date", "message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"),
    (
        "datetime",
        "import 'google/protobuf/duration.proto';
        message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5;
            int32 seconds = 6; int32 nanos = 7;
            oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }
        message TimeZone { string id = 1; string version = 2; }",
    ),
    (
        "dayofweek",
        "enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4;
            FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }",
    ),
    ("decimal", "message Decimal { string value = 1; }"),
    ("expr", "message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }"),
    ("fraction", "message Fraction { int64 numerator = 1; int64 denominator = 2; }"),
    (
        "interval",
        "import 'google/protobuf/timestamp.proto';
        message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }",
    ),
    ("latlng", "message LatLng { double latitude = 1; double longitude = 2; }"),
    ("money", "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"),
    (
        "month",
        "enum Month { MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3; APRIL = 4; MAY = 5; JUNE = 6;
            JULY = 7; AUGUST = 8; SEPTEMBER = 9; OCTOBER = 10; NOVEMBER = 11; DECEMBER = 12; }",
    ),
    (
        "phone_number",
        "message PhoneNumber { message ShortCode { string region_code = 1; string number = 2; }
            oneof kind { string e164_number = 1; ShortCode short_code = 2; } string extension = 3; }",
    ),
    (
        "postal_address",
        "message PostalAddress { int32 revision = 1; string region_code = 2; string language_code = 3;
            string postal_code = 4; string sorting_code = 5; string administrative_area = 6; string locality = 7;
            string sublocality = 8; repeated string address_lines = 9; repeated string recipients = 10;
            string organization = 11; }",
    ),
    ("quaternion", "message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }"),
    ("timeofday", "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }"),
];

pub fn text(file: &str) -> Option<String> {
    match file {
        "confluent/meta.proto" => Some(include_str!("meta.proto").to_owned()),
        "confluent/type/decimal.proto" => Some(include_str!("decimal.proto").to_owned()),
        _ => {
            let name = file.strip_prefix("google/type/")?.strip_suffix(".proto")?;
            let (_, body) = COMMON_TYPES.iter().find(|(own, _)| *own == name)?;
            Some(format!("syntax = 'proto3'; package google.type; {body}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::schema::{Schema, SchemaFormat};

    #[test]
    fn every_common_type_can_be_imported() {
        let imports = COMMON_TYPES.map(|(name, _)| format!("import 'google/type/{name}.proto';")).concat();
        let text = format!("syntax = 'proto3'; {imports} message M {{ google.type.Money price = 1; }}");
        assert!(Schema::parse(SchemaFormat::Protobuf, &text, &[]).unwrap().has(&"price.units".parse().unwrap()));
    }
}
