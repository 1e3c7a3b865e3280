//! Reads a VPC's `subnetSpecs` and `subnetStrategy`, and works out every subnet's addresses.

use purlin_model::{Diagnostic, PropertyPath, Result, Value};

use super::layout::{self, Block, Kind, bits_for};
use crate::args::{Args, properties};

const KINDS: [(&str, Kind); 4] =
    [("Public", Kind::Public), ("Private", Kind::Private), ("Isolated", Kind::Isolated), ("Unused", Kind::Unused)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Strategy {
    Legacy,
    Auto,
    /// `Auto`, with the default subnets added to those given.
    AutoMerge,
    /// `Auto`, with every address accounted for.
    Exact,
}

/// A subnet that every zone gets.
#[derive(Clone, Debug)]
pub(super) struct Spec {
    pub(super) kind: Kind,
    name: Option<String>,
    mask: Option<u8>,
    /// Its addresses in each zone, if the program chose them.
    blocks: Option<Vec<Block>>,
    pub(super) assign_ipv6: Value,
    pub(super) tags: Value,
}

impl Spec {
    fn plain(kind: Kind) -> Self {
        Self { kind, name: None, mask: None, blocks: None, assign_ipv6: Value::Null, tags: Value::Null }
    }

    fn read(mut args: Args, zones: usize) -> Result<Self> {
        args.exactly_one(&["type"])?;
        let (mask, size) = (args.number::<u8>("cidrMask")?, args.number::<u64>("size")?);
        let mask_of_size = size.map(|size| 32_u8.saturating_sub(size.trailing_zeros() as u8));
        if size.is_some_and(|size| !size.is_power_of_two()) || mask.zip(mask_of_size).is_some_and(|(a, b)| a != b) {
            return Err(args.error_at("size", "a size must be a power of two, and agree with `cidrMask`"));
        }
        let mask = mask.or(mask_of_size);
        if mask.is_some_and(|mask| mask > 32) {
            return Err(args.error_at("cidrMask", "a mask is at most 32"));
        }
        let read_block =
            |text: &Value| Block::parse(text.as_str()?).filter(|block| mask.is_none_or(|m| m == block.mask));
        let blocks = args.list("cidrBlocks")?.map(|given| {
            let blocks =
                given.iter().map(read_block).collect::<Option<Vec<_>>>().filter(|blocks| blocks.len() == zones);
            let wanted =
                format!("expected {zones} IPv4 ranges, one for each zone, that agree with `cidrMask` and `size`");
            blocks.ok_or_else(|| args.error_at("cidrBlocks", wanted))
        });
        let spec = Self {
            blocks: blocks.transpose()?,
            kind: args.choice("type", &KINDS)?.unwrap_or(Kind::Unused),
            name: args.text("name")?,
            mask,
            assign_ipv6: args.take("assignIpv6AddressOnCreation"),
            tags: args.take("tags"),
        };
        args.refuse_others(&[]).map(|()| spec)
    }

    /// The word for its kind, as in the `SubnetType` tag.
    pub(super) fn kind_name(&self) -> &'static str {
        KINDS.iter().find(|(_, kind)| *kind == self.kind).map_or("", |(name, _)| name)
    }

    /// The middle of its subnets' names.
    pub(super) fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.kind_name().to_lowercase())
    }
}

/// How a VPC is divided.
pub(super) struct Plan {
    pub(super) specs: Vec<Spec>,
    strategy: Strategy,
    zones: usize,
    zone_mask: Option<u8>,
    /// The kinds whose size is the default one, which depends on the zone's.
    default_sized: Vec<Kind>,
}

impl Plan {
    pub(super) fn read(args: &mut Args, zones: usize) -> Result<Self> {
        use Strategy::{Auto, AutoMerge, Exact, Legacy};
        let strategies = [("Legacy", Legacy), ("Auto", Auto), ("AutoMerge", AutoMerge), ("Exact", Exact)];
        let strategy = args.choice("subnetStrategy", &strategies)?.unwrap_or(Legacy);
        let given = args.objects("subnetSpecs")?.map(|specs| specs.into_iter().map(|spec| Spec::read(spec, zones)));
        let given = given.map(Iterator::collect::<Result<Vec<_>>>).transpose()?;

        let (mut specs, mut default_sized) = (given.clone().unwrap_or_default(), Vec::new());
        if given.is_none() || strategy == AutoMerge {
            for (place, kind) in [Kind::Private, Kind::Public].into_iter().enumerate() {
                let found = specs.iter().position(|spec| spec.kind == kind && spec.name.is_none());
                let spec = found.map_or_else(|| Spec::plain(kind), |index| specs.remove(index));
                default_sized.extend(found.is_none().then_some(kind));
                specs.insert(place, spec);
            }
        }
        if strategy == Legacy {
            specs.retain(|spec| spec.kind != Kind::Unused);
            specs.sort_by_key(|spec| (spec.kind != Kind::Private, spec.kind));
        }
        let plan = Self { specs, strategy, zones, zone_mask: args.number("availabilityZoneCidrMask")?, default_sized };
        plan.problem().map_or(Ok(plan), |problem| Err(error(problem)))
    }

    fn problem(&self) -> Option<String> {
        let explicit = self.specs.iter().filter(|spec| spec.blocks.is_some()).count();
        let mut labels: Vec<_> = self.specs.iter().filter(|spec| spec.kind != Kind::Unused).map(Spec::label).collect();
        labels.sort();
        Some(match labels.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => format!("two subnets would be named `{}`; give each its own `name`", pair[0]),
            None if labels.is_empty() => "no subnet is specified".to_owned(),
            None if explicit > 0 && matches!(self.strategy, Strategy::Legacy | Strategy::AutoMerge) => {
                "`cidrBlocks` needs a `subnetStrategy` of Auto or Exact".to_owned()
            }
            None if explicit > 0 && explicit < self.specs.len() => {
                "if one subnet has `cidrBlocks`, all must".to_owned()
            }
            None if self.zone_mask.is_some_and(|mask| mask > 32) => {
                "`availabilityZoneCidrMask` is at most 32".to_owned()
            }
            None => return None,
        })
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.specs.iter().any(|spec| spec.kind == kind)
    }

    /// For each zone, the addresses of each spec.
    pub(super) fn divide(&self, vpc: Block) -> Result<Vec<Vec<Block>>> {
        let is_legacy = self.strategy == Strategy::Legacy;
        let zone_mask = self.zone_mask.filter(|_| !is_legacy).unwrap_or(vpc.mask + bits_for(self.zones));
        let widest =
            if matches!(self.strategy, Strategy::Auto | Strategy::AutoMerge) { zone_mask.max(16) } else { zone_mask };
        let mask = |spec: &Spec| match spec.kind {
            _ if spec.name.is_some() || !self.default_sized.contains(&spec.kind) => spec.mask,
            Kind::Private => Some(widest + 1),
            _ => Some(widest + 2),
        };
        let in_zone = |(index, zone): (usize, Block)| match self
            .specs
            .iter()
            .map(|spec| spec.blocks.as_ref()?.get(index).copied())
            .collect()
        {
            Some(chosen) => chosen,
            None if is_legacy => layout::legacy(zone, &Vec::from_iter(self.specs.iter().map(|s| (s.kind, mask(s))))),
            None => layout::auto(zone, &Vec::from_iter(self.specs.iter().map(mask))),
        };
        let divided: Vec<Vec<_>> = layout::zones(vpc, zone_mask, self.zones).enumerate().map(in_zone).collect();
        self.check(vpc, &divided.concat()).map(|()| divided)
    }

    fn check(&self, vpc: Block, blocks: &[Block]) -> Result<()> {
        let too_full = |message| error(message).with_help("use a larger VPC, smaller subnets or fewer zones");
        for (index, block) in blocks.iter().enumerate() {
            if !vpc.contains(*block) || block.mask > 32 {
                return Err(too_full(format!("the subnet {block} does not fit in the VPC's {vpc}")));
            }
            if let Some(other) = blocks[..index].iter().find(|other| other.overlaps(*block)) {
                return Err(too_full(format!("the subnets {other} and {block} overlap")));
            }
        }
        let unaccounted = vpc.size() - blocks.iter().map(|block| block.size()).sum::<u64>();
        if self.strategy == Strategy::Exact && unaccounted > 0 {
            let message = format!("the Exact strategy leaves {unaccounted} addresses of {vpc} unaccounted for");
            return Err(error(message).with_help("fill the gaps with subnets of type Unused"));
        }
        Ok(())
    }

    /// The `subnetLayout` output: specs that give one zone's `blocks` under the `Auto` strategy.
    pub(super) fn describe(&self, blocks: &[Block]) -> Value {
        let entry = |spec: &Spec, block: Block| {
            let chosen = spec.blocks.as_ref().map(|blocks| blocks.iter().map(Block::to_string).collect());
            properties([
                ("type", spec.kind_name().into()),
                ("name", spec.name.as_deref().map(Value::from).unwrap_or_default()),
                ("cidrMask", u32::from(block.mask).into()),
                ("cidrBlocks", chosen.unwrap_or_default()),
            ])
        };
        let mut entries = Vec::new();
        for (index, (spec, block)) in self.specs.iter().zip(blocks).enumerate() {
            let gaps =
                blocks[..index].last().filter(|_| spec.blocks.is_none()).map(|previous| previous.gaps_to(*block));
            entries.extend(gaps.into_iter().flatten().map(|gap| entry(&Spec::plain(Kind::Unused), gap)));
            entries.push(entry(spec, *block));
        }
        entries.into_iter().collect()
    }
}

fn error(message: String) -> Diagnostic {
    Diagnostic::error(message).with_property(PropertyPath::of("subnetSpecs"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn divide(inputs: Json, zones: usize) -> Result<String> {
        let mut args = Args::of_component("awsx", purlin_model::json::properties(inputs), Default::default());
        let divided = Plan::read(&mut args, zones)?.divide(Block::parse("10.0.0.0/16").unwrap())?;
        Ok(Vec::from_iter(divided.concat().iter().map(Block::to_string)).join(" "))
    }

    #[test]
    fn the_default_layout_is_the_same_under_legacy_and_auto() {
        let expected = "10.0.0.0/19 10.0.32.0/20 10.0.64.0/19 10.0.96.0/20 10.0.128.0/19 10.0.160.0/20";
        assert_eq!(divide(json!({}), 3).unwrap(), expected);
        assert_eq!(divide(json!({"subnetStrategy": "Auto"}), 3).unwrap(), expected);
    }

    #[test]
    fn each_strategy_places_the_given_specs() {
        let with = |strategy, specs| divide(json!({"subnetStrategy": strategy, "subnetSpecs": specs}), 1).unwrap();
        let specs = json!([{"type": "Public", "cidrMask": 22}, {"type": "Private", "size": 4096}]);
        assert_eq!(with("Legacy", specs.clone()), "10.0.0.0/20 10.0.16.0/22");
        assert_eq!(with("Auto", specs), "10.0.0.0/22 10.0.16.0/20");
        assert_eq!(
            with("AutoMerge", json!([{"type": "Isolated", "cidrMask": 24}])),
            "10.0.0.0/17 10.0.128.0/18 10.0.192.0/24"
        );
        assert_eq!(with("Exact", json!([{"type": "Public"}, {"type": "Unused"}])), "10.0.0.0/17 10.0.128.0/17");
        assert_eq!(with("Auto", json!([{"type": "Public", "cidrBlocks": ["10.0.9.0/24"]}])), "10.0.9.0/24");
    }

    #[test]
    fn an_impossible_layout_is_explained() {
        for (strategy, specs, expected) in [
            ("Auto", json!([{"type": "Public", "cidrMask": 16}]), "10.0.0.0/16 and 10.0.0.0/16 overlap"),
            ("Auto", json!([{"type": "Public", "cidrMask": 0}]), "does not fit"),
            ("Auto", json!([{"type": "Public", "cidrMask": 17}, {"type": "Private"}]), "overlap"),
            ("Exact", json!([{"type": "Public", "cidrMask": 18}]), "leaves 32768 addresses"),
            ("Auto", json!([{"type": "Public"}, {"type": "Public"}]), "two subnets would be named `public`"),
            ("Auto", json!([{"type": "Public", "size": 100}]), "power of two"),
            ("Auto", json!([{"type": "Public", "cidrBlocks": ["10.0.0.0/24"]}]), "expected 2 IPv4 ranges"),
            ("Auto", json!([{"type": "Public", "cidrMasc": 20}]), "did you mean `cidrMask`"),
            ("Fancy", json!([]), "one of Legacy, Auto, AutoMerge, Exact"),
        ] {
            let error = divide(json!({"subnetStrategy": strategy, "subnetSpecs": specs}), 2).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
