//! Searching, filtering and paging a list, all kept in the URL.

use std::ops::Range;

use super::Page;

/// One page of a list.
pub struct Paged<T> {
    pub items: Vec<T>,
    pub pager: Pager,
}

pub struct Pager {
    /// The parameter that holds the page's number, and the id of the list on the page.
    pub key: &'static str,
    pub shown: Range<usize>,
    pub total: usize,
    pub previous: Option<String>,
    pub next: Option<String>,
}

/// One choice of a filter.
pub struct Tab {
    pub label: &'static str,
    pub link: String,
    pub count: usize,
    pub is_current: bool,
}

/// A choice's value in the parameter `show`, its label, and what it lets through.
pub type Filter<T> = (&'static str, &'static str, fn(&T) -> bool);

impl Page {
    /// Empty when it is missing.
    pub fn parameter(&self, name: &str) -> String {
        self.parameters().find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }

    /// A link to this page with one parameter changed.
    pub fn with(&self, name: &str, value: &str) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        // Another filter or order starts again from the first page.
        query.extend_pairs(self.parameters().filter(|(key, _)| key != name && key != "page"));
        query.extend_pairs([(name, value)].into_iter().filter(|_| !value.is_empty()));
        format!("?{}", query.finish())
    }

    pub fn is_sorted_by(&self, key: &str) -> bool {
        self.parameter("sort") == key
    }

    /// Keeps the items whose texts have, between them, every word of the parameter `q`.
    pub fn search<'a, T, Texts>(&self, items: &mut Vec<&'a T>, texts: impl Fn(&'a T) -> Texts)
    where
        Texts: IntoIterator<Item: AsRef<str>>,
    {
        let query = self.parameter("q").to_lowercase();
        // One buffer serves every item, since allocating for each would be most of the page's time.
        let (wanted, mut joined) = (Vec::from_iter(query.split_whitespace()), String::new());
        if wanted.is_empty() {
            return;
        }
        items.retain(|item| {
            joined.clear();
            texts(item).into_iter().for_each(|text| joined.extend([text.as_ref(), " "]));
            match joined.is_ascii() {
                true => joined.make_ascii_lowercase(),
                false => joined = joined.to_lowercase(),
            }
            wanted.iter().all(|word| joined.contains(word))
        });
    }

    /// Keeps the items that pass the chosen filter, by default the first.
    pub fn filter<T>(&self, items: &mut Vec<&T>, filters: &[Filter<T>]) -> Vec<Tab> {
        let wanted = self.parameter("show");
        let chosen = filters.iter().position(|(value, ..)| *value == wanted).unwrap_or(0);
        let tabs = filters.iter().enumerate().map(|(index, (value, label, passes))| Tab {
            label,
            link: self.with("show", value),
            count: items.iter().filter(|item| passes(item)).count(),
            is_current: index == chosen,
        });
        let tabs = tabs.collect();
        items.retain(|item| filters[chosen].2(item));
        tabs
    }

    /// The page's number, counted from 0.
    pub fn page_index(&self, key: &str) -> usize {
        self.parameter(key).parse::<usize>().unwrap_or(1).saturating_sub(1)
    }

    /// A number past the end gives the last page.
    pub fn pager(&self, key: &'static str, size: usize, total: usize) -> Pager {
        let last = total.saturating_sub(1) / size;
        let index = self.page_index(key).min(last);
        let link = |index: usize| format!("{}#{key}", self.with(key, &(index + 1).to_string()));
        Pager {
            key,
            shown: index * size..total.min((index + 1) * size),
            total,
            previous: index.checked_sub(1).map(link),
            next: (index < last).then(|| link(index + 1)),
        }
    }

    pub fn paged<T>(&self, key: &'static str, size: usize, items: impl IntoIterator<Item = T>) -> Paged<T> {
        let mut items = Vec::from_iter(items);
        let pager = self.pager(key, size, items.len());
        Paged { items: items.drain(pager.shown.clone()).collect(), pager }
    }
}
