//! From a type as a program writes it (`aws:s3:Bucket`) to its token (`aws:s3/bucket:Bucket`).

use async_trait::async_trait;
use purlin_model::{Diagnostic, PackageSpec, Result, TypeToken};

/// Packages whose modules are `module/typeName`, as those bridged from Terraform are.
const BRIDGED: [&str; 3] = ["aws", "random", "tls"];
/// Packages whose resources are all components.
const COMPONENTS: [&str; 2] = ["awsx", "eks"];
/// The components of packages that also have other resources.
const COMPONENT_TOKENS: [&str; 4] = [
    "kubernetes:helm.sh/v4:Chart",
    "kubernetes:kustomize/v2:Directory",
    "kubernetes:yaml/v2:ConfigFile",
    "kubernetes:yaml/v2:ConfigGroup",
];

/// What a token names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Resource,
    Function,
}

/// A resource type or a function of a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub token: TypeToken,
    /// The provider builds it from other resources.
    pub component: bool,
    /// The names of its outputs, if all are known. A program that uses another is refused before it runs.
    pub outputs: Option<Vec<String>>,
}

/// What packages say about their own types.
#[async_trait]
pub trait Schemas: Send + Sync {
    /// The member with the first of `spellings` that the package has, in any case of letters; an error if it has none
    /// of them; `None` if the package has no schema to ask.
    async fn member(&self, package: &PackageSpec, role: Role, spellings: &[TypeToken]) -> Result<Option<Member>>;
}

/// The package that a type as written belongs to.
pub(crate) fn package_of(written: &TypeToken) -> &str {
    written.provided_package().unwrap_or(written.package())
}

pub(crate) fn parse(written: &str) -> Result<TypeToken> {
    match written.split(':').count() {
        2 | 3 => written.parse(),
        _ => Err(Diagnostic::error(format!("`{written}` is not a type token"))
            .with_help("write a type as `package:module:Name`")),
    }
}

pub(crate) async fn resolve(
    schemas: Option<&dyn Schemas>,
    package: &PackageSpec,
    role: Role,
    written: &TypeToken,
) -> Result<Member> {
    let module = Some(written.module()).filter(|module| !module.is_empty()).unwrap_or("index");
    let (owner, name) = (written.package(), written.name());
    let full: TypeToken = format!("{owner}:{module}:{name}").parse()?;
    let mut letters = name.chars();
    let file: String = letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
    let bridged: TypeToken = format!("{owner}:{module}/{file}:{name}").parse()?;
    if let Some(schemas) = schemas.filter(|_| owner != "pulumi")
        && let Some(member) = schemas.member(package, role, &[full.clone(), bridged.clone()]).await?
    {
        return Ok(member);
    }
    let token = if BRIDGED.contains(&owner) && !module.contains('/') { bridged } else { full };
    let component = COMPONENTS.contains(&owner) || COMPONENT_TOKENS.contains(&token.as_str());
    let reference_outputs = || ["name", "outputs", "secretOutputNames"].map(String::from).into();
    Ok(Member { outputs: (token.as_str() == TypeToken::STACK_REFERENCE).then(reference_outputs), token, component })
}
