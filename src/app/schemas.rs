//! Hands each topic's decoder its schemas: the files in its settings, and what its cluster's registry holds.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use crate::config::{self, ApicurioId, SchemaSetting, Settings, TopicSettings};
use crate::decode::schema::{Reference, Schema, SchemaFormat};
use crate::decode::{Catalog, Fault, SchemaFile, Schemas, Unread, WriterSchema};
use crate::domain::deprecation::digest;
use crate::domain::schema_id::SchemaId;
use crate::registry::{Miss, Registered, Registry};

/// One cluster's schemas.
pub struct ClusterSchemas {
    pub registry: Option<Arc<Registry>>,
    /// Each with its digest. Read at the start, so that a mistake shows at once.
    files: BTreeMap<SchemaSetting, (SchemaFile, String)>,
    catalogs: Mutex<HashMap<String, Arc<TopicCatalog>>>,
}

impl ClusterSchemas {
    pub fn open(settings: &Settings, cluster: &str) -> anyhow::Result<Self> {
        let own = settings.clusters.get(cluster).cloned().unwrap_or_default();
        let auth = own.registry_auth.unwrap_or_default();
        let registry = own.registry.map(|url| Registry::new(&url, &auth, &settings.folder)).transpose()?;
        let mut files = BTreeMap::new();
        for (pattern, topic) in own.topics.iter().chain(&settings.topics) {
            for setting in &topic.schemas {
                let schema = load(setting, &settings.folder)
                    .with_context(|| format!("the schema {} of topic `{pattern}`", setting.file.display()))?;
                let digest = digest(&(schema.digest(), &setting.id));
                files
                    .insert(setting.clone(), (SchemaFile { schema: Arc::new(schema), id: setting.id.clone() }, digest));
            }
        }
        Ok(Self { registry: registry.map(Arc::new), files, catalogs: Mutex::default() })
    }

    pub fn of(&self, topic: &str, settings: &TopicSettings) -> Schemas {
        let catalog = self.registry.as_ref().map(|registry| -> Arc<dyn Catalog> {
            let new = || TopicCatalog {
                registry: Arc::clone(registry),
                topic: topic.to_owned(),
                apicurio_id: settings.apicurio_id,
                found: Mutex::default(),
            };
            self.catalogs.lock().entry(topic.to_owned()).or_insert_with(|| Arc::new(new())).clone()
        });
        Schemas { files: self.files_of(settings).map(|(file, _)| file.clone()).collect(), catalog }
    }

    pub fn decoding(&self, settings: &TopicSettings) -> String {
        let files: Vec<_> = self.files_of(settings).map(|(_, digest)| digest).collect();
        digest(&(
            settings.unwrap.unwrap_or(true),
            self.registry.as_deref().map(Registry::url),
            files,
            settings.apicurio_id,
        ))
    }

    fn files_of(&self, settings: &TopicSettings) -> impl Iterator<Item = &(SchemaFile, String)> {
        settings.schemas.iter().filter_map(|setting| self.files.get(setting))
    }
}

fn load(setting: &SchemaSetting, folder: &Path) -> anyhow::Result<WriterSchema> {
    let schema = read_schema(&folder.join(&setting.file), setting.references.iter().map(|file| folder.join(file)))?;
    let schema = WriterSchema::new(schema, setting.version.as_ref().map(ToString::to_string))?;
    Ok(if let Some(message) = &setting.message { schema.holding(message)? } else { schema })
}

/// Protobuf and JSON Schema name the files that they use. Avro names only types, so it needs `references`.
pub fn read_schema(file: &Path, references: impl IntoIterator<Item = impl AsRef<Path>>) -> anyhow::Result<Schema> {
    let reference =
        |file: &Path| anyhow::Ok(Reference { name: file.display().to_string(), text: config::read_text(file)? });
    let references = references.into_iter().map(|file| reference(file.as_ref())).collect::<anyhow::Result<Vec<_>>>()?;
    if references.is_empty() {
        return Ok(Schema::from_file(file)?);
    }
    let text = config::read_text(file)?;
    ensure!(SchemaFormat::of_file(file, &text) == Some(SchemaFormat::Avro), "only an Avro schema takes references");
    Ok(Schema::parse(SchemaFormat::Avro, &text, &references)?)
}

/// The newest schema of a subject in a cluster's registry.
pub fn latest_schema(settings: &Settings, cluster: Option<&str>, subject: &str) -> anyhow::Result<Schema> {
    let unset = "no registry is set; pass --registry URL, or name it in lastreader.toml";
    ensure!(!settings.clusters.is_empty(), unset);
    let (name, _) = settings.cluster(cluster).map_err(anyhow::Error::msg)?;
    let registry = ClusterSchemas::open(settings, name)?.registry.context(unset)?;
    let registered = registry.latest(subject).map_err(anyhow::Error::msg)?;
    let (format, references) = parts(&registered).with_context(|| format!("it is a {} schema", registered.format))?;
    Ok(Schema::parse(format, &registered.text, &references)?)
}

fn parts(registered: &Registered) -> Option<(SchemaFormat, Vec<Reference>)> {
    let format = match registered.format.as_str() {
        "AVRO" => SchemaFormat::Avro,
        "PROTOBUF" => SchemaFormat::Protobuf,
        "JSON" => SchemaFormat::Json,
        _ => return None,
    };
    Some((format, registered.references.iter().cloned().map(|(name, text)| Reference { name, text }).collect()))
}

/// The same id may be another version, or another schema, on another topic.
struct TopicCatalog {
    registry: Arc<Registry>,
    topic: String,
    apicurio_id: Option<ApicurioId>,
    /// What a registry has once said of an id stays true. What it has not found, it is asked for again.
    found: Mutex<HashMap<SchemaId, Result<Arc<WriterSchema>, Fault>>>,
}

impl Catalog for TopicCatalog {
    fn find(&self, id: SchemaId) -> Result<Arc<WriterSchema>, Unread> {
        let id = match (self.apicurio_id, id) {
            (Some(ApicurioId::GlobalId), SchemaId::Number(id)) => SchemaId::Global(id.into()),
            (Some(ApicurioId::ContentId), SchemaId::Global(id)) => {
                SchemaId::Number(id.try_into().map_err(|_| Fault::SchemaGone)?)
            }
            _ => id,
        };
        // Held throughout, so that threads which meet one id together ask once.
        let mut found = self.found.lock();
        if let Some(known) = found.get(&id) {
            return Ok(known.clone()?);
        }
        let registered = self.registry.schema(id, &self.topic).map_err(|miss| match miss {
            Miss::Gone => Unread::Undecodable(Fault::SchemaGone),
            Miss::Refused => Unread::Undecodable(Fault::SchemaRefused),
            Miss::Unavailable(problem) => Unread::Waiting(problem.into()),
        })?;
        let parsed = self.parse(id, &registered).map(Arc::new);
        found.insert(id, parsed.clone());
        Ok(parsed?)
    }
}

impl TopicCatalog {
    fn parse(&self, id: SchemaId, registered: &Registered) -> Result<WriterSchema, Fault> {
        let (format, references) = parts(registered).ok_or(Fault::BadSchema)?;
        let version = |name| registered.version(&self.topic, name).map(str::to_owned);
        match Schema::parse(format, &registered.text, &references) {
            Ok(schema) => WriterSchema::new(schema.clone(), version(schema.name())),
            Err(error) => {
                tracing::warn!(topic = self.topic, "cannot parse schema {id}: {error}");
                (format == SchemaFormat::Json).then(|| WriterSchema::json(version(None))).ok_or(Fault::BadSchema)
            }
        }
    }
}
