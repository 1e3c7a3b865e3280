//! `awsx.ec2.Vpc`.

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, join};
use ipnet::Ipv6Net;
use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value};

use super::layout::{Block, Kind};
use super::specs::{Plan, Spec};
use crate::args::{Args, derive, first, merged, merged_maps, properties};
use crate::scope::{Scope, all, references};

#[derive(Clone, Copy, PartialEq, Eq)]
enum NatStrategy {
    None,
    Single,
    OnePerZone,
}

/// Something that several children wait for, and that is made once.
type Pending<'a, T> = Shared<BoxFuture<'a, Result<T>>>;

/// What all of a VPC's children need.
struct Network {
    vpc: Scope,
    zones: Vec<Value>,
    region: Value,
    /// The program's tags.
    tags: Value,
    assign_ipv6: Value,
    /// The allocation ids that the program gave for NAT gateways.
    addresses: Vec<Value>,
}

/// A subnet, and where it is in the plan.
struct Slot<'a> {
    spec: &'a Spec,
    zone: usize,
    subnet: Pending<'a, Scope>,
}

/// A NAT gateway and, unless the program gave one, its address.
#[derive(Clone)]
struct Nat {
    gateway: Scope,
    address: Option<Scope>,
}

struct Routing {
    table: Scope,
    association: Scope,
    route: Option<Scope>,
}

pub(in crate::awsx) async fn vpc(scope: &Scope, mut args: Args) -> Result<Properties> {
    let zones = zones(scope, &mut args).await?;
    let plan = Plan::read(&mut args, zones.len())?;
    let (nat_count, addresses) = nat_gateways(&mut args, &plan, zones.len())?;
    let endpoints = args.objects("vpcEndpointSpecs")?.unwrap_or_default();
    args.choice("vpcEndpointStrategy", &[("Legacy", ())])?;
    args.choice("subnetNameTagStrategy", &[("Legacy", ())])?;

    let usual_range = if args.has("ipv4IpamPoolId") { Value::Null } else { "10.0.0.0/16".into() };
    let range = first([&args.take("cidrBlock"), &usual_range]);
    let divided = divide(&plan, &range)?;
    let (region, tags, assign_ipv6) =
        (args.peek("region"), args.take("tags"), args.peek("assignGeneratedIpv6CidrBlock"));
    let own = properties([("cidrBlock", range), ("tags", merged_maps([&name_tag(scope.name()), &tags]))]);
    let vpc = scope.add("aws:ec2/vpc:Vpc", scope.name(), merged([args.rest(), own])).await?;
    // A pool chooses the range only now.
    let divided = if divided.is_some() { divided } else { divide(&plan, &vpc.output("cidrBlock"))? };

    let network = Network { vpc, zones, region, tags, assign_ipv6, addresses };
    let endpoints = all(endpoints.into_iter().map(|endpoint| network.endpoint(endpoint)));
    let (outputs, endpoints) = join!(network.subnets(&plan, divided.as_deref(), nat_count), endpoints);
    let layout = divided.as_ref().and_then(|zones| zones.first()).map_or(Value::Unknown, |zone| plan.describe(zone));
    let own = properties([
        ("vpc", network.vpc.reference()),
        ("vpcId", network.vpc.id()),
        ("vpcEndpoints", references(&endpoints?)),
        ("subnetLayout", layout),
    ]);
    Ok(merged([outputs?, own]))
}

async fn zones(scope: &Scope, args: &mut Args) -> Result<Vec<Value>> {
    args.at_most_one(&["availabilityZoneNames", "numberOfAvailabilityZones"])?;
    let count = usize::from(args.number::<u8>("numberOfAvailabilityZones")?.unwrap_or(3));
    let zones = if args.has("availabilityZoneNames") {
        args.list("availabilityZoneNames")?.unwrap_or_else(|| vec![Value::Unknown; count])
    } else {
        let token = "aws:index/getAvailabilityZones:getAvailabilityZones";
        let names = scope.field(&scope.invoke(token, properties([("region", args.peek("region"))])).await?, "names");
        match names.as_array() {
            None => vec![Value::Unknown; count],
            Some(names) if names.len() >= count => names[..count].to_vec(),
            Some(names) => {
                let message = format!("the VPC needs {count} availability zones, and the region has {}", names.len());
                return Err(args.error_at("numberOfAvailabilityZones", message));
            }
        }
    };
    if zones.is_empty() { Err(Diagnostic::error("a VPC needs at least one availability zone")) } else { Ok(zones) }
}

/// How many NAT gateways there are, and the addresses that the program gave for them.
fn nat_gateways(args: &mut Args, plan: &Plan, zones: usize) -> Result<(usize, Vec<Value>)> {
    let mut nat = args.object("natGateways")?;
    let strategies =
        [("None", NatStrategy::None), ("Single", NatStrategy::Single), ("OnePerAz", NatStrategy::OnePerZone)];
    let count = match nat.choice("strategy", &strategies)?.unwrap_or(NatStrategy::OnePerZone) {
        NatStrategy::None => 0,
        NatStrategy::Single => 1,
        NatStrategy::OnePerZone => zones,
    };
    let are_given = nat.has("elasticIpAllocationIds");
    let addresses =
        nat.list("elasticIpAllocationIds")?.or(are_given.then(|| vec![Value::Unknown; count])).unwrap_or_default();
    if ![0, count].contains(&addresses.len()) {
        let message = format!("there are {count} NAT gateways, and {} addresses for them", addresses.len());
        return Err(nat.error_at("elasticIpAllocationIds", message));
    }
    if count > 0 && !(plan.has(Kind::Public) && (plan.has(Kind::Private) || plan.has(Kind::Isolated))) {
        let error =
            nat.error_at("strategy", "NAT gateways need public subnets to stand in, and other subnets to serve");
        return Err(error.with_help("add the missing subnets, or set the strategy to None"));
    }
    nat.refuse_others(&[]).map(|()| (count, addresses))
}

/// `None` while the VPC's range is not known.
fn divide(plan: &Plan, range: &Value) -> Result<Option<Vec<Vec<Block>>>> {
    let Some(text) = range.as_str() else { return Ok(None) };
    let not_a_range = || {
        Diagnostic::error("expected an IPv4 range, such as 10.0.0.0/16").with_property(PropertyPath::of("cidrBlock"))
    };
    plan.divide(Block::parse(text).ok_or_else(not_a_range)?).map(Some)
}

fn name_tag(name: &str) -> Value {
    Value::object([("Name", name.into())])
}

impl Network {
    async fn add<const N: usize>(
        &self,
        parent: &Scope,
        token: &str,
        name: &str,
        inputs: [(&str, Value); N],
    ) -> Result<Scope> {
        parent.add(token, name, merged([properties(inputs), properties([("region", self.region.clone())])])).await
    }

    /// Everything but the VPC itself and its endpoints. Each child starts as soon as those that it needs are there.
    async fn subnets(&self, plan: &Plan, divided: Option<&[Vec<Block>]>, nat_count: usize) -> Result<Properties> {
        let name = self.vpc.name();
        let gateway = [("vpcId", self.vpc.id()), ("tags", merged_maps([&name_tag(name), &self.tags]))];
        let gateway = self.add(&self.vpc, "aws:ec2/internetGateway:InternetGateway", name, gateway).boxed().shared();

        let mut specs: Vec<_> = plan.specs.iter().enumerate().filter(|(_, spec)| spec.kind != Kind::Unused).collect();
        specs.sort_by_key(|(_, spec)| spec.kind);
        let mut slots = Vec::new();
        for zone in 0..self.zones.len() {
            for (place, (index, spec)) in specs.iter().copied().enumerate() {
                let block = divided.map_or(Value::Unknown, |divided| divided[zone][index].to_string().into());
                let subnet = self.subnet(spec, zone, block, zone + place * self.zones.len()).boxed().shared();
                slots.push(Slot { spec, zone, subnet });
            }
        }
        // Public subnets come first in each zone, and the first of them holds the zone's NAT gateway.
        let hosts = slots.iter().step_by(specs.len()).take(nat_count);
        let nats: Vec<_> = hosts.map(|slot| self.nat(slot.zone, slot.subnet.clone()).boxed().shared()).collect();
        let routing =
            slots.iter().map(|slot| self.routing(slot, gateway.clone(), nats.get(slot.zone).or(nats.first())));
        let (routing, gateway, nats) = join!(all(routing), gateway.clone(), all(nats.iter().cloned()));
        let (routing, nats) = (routing?, nats?);

        let subnets = all(slots.iter().map(|slot| slot.subnet.clone())).await?;
        let mut outputs = properties([
            ("internetGateway", gateway?.reference()),
            ("subnets", references(&subnets)),
            ("routeTables", references(routing.iter().map(|each| &each.table))),
            ("routeTableAssociations", references(routing.iter().map(|each| &each.association))),
            ("routes", references(routing.iter().filter_map(|each| each.route.as_ref()))),
            ("natGateways", references(nats.iter().map(|nat| &nat.gateway))),
            ("eips", references(nats.iter().filter_map(|nat| nat.address.as_ref()))),
        ]);
        for (word, kind) in [("public", Kind::Public), ("private", Kind::Private), ("isolated", Kind::Isolated)] {
            let those =
                || slots.iter().zip(&subnets).filter(|(slot, _)| slot.spec.kind == kind).map(|(_, subnet)| subnet);
            outputs.insert(format!("{word}Subnets"), references(those()));
            outputs.insert(format!("{word}SubnetIds"), those().map(Scope::id).collect());
        }
        Ok(outputs)
    }

    fn subnet_tags(&self, spec: &Spec, name: &str, own: &Value) -> Value {
        merged_maps([&self.tags, own, &Value::object([("Name", name.into()), ("SubnetType", spec.kind_name().into())])])
    }

    async fn subnet(&self, spec: &Spec, zone: usize, block: Value, ipv6_index: usize) -> Result<Scope> {
        let name = format!("{}-{}-{}", self.vpc.name(), spec.label(), zone + 1);
        let assign_ipv6 = first([&spec.assign_ipv6, &self.assign_ipv6, &false.into()]);
        let ipv6_block = match assign_ipv6.as_bool() {
            Some(false) => Value::Null,
            Some(true) => self.ipv6_block(ipv6_index)?,
            None => Value::Unknown,
        };
        let inputs = [
            ("vpcId", self.vpc.id()),
            ("availabilityZone", self.zones[zone].clone()),
            ("cidrBlock", block),
            ("mapPublicIpOnLaunch", (spec.kind == Kind::Public).into()),
            ("assignIpv6AddressOnCreation", assign_ipv6),
            ("ipv6CidrBlock", ipv6_block),
            ("tags", self.subnet_tags(spec, &name, &spec.tags)),
        ];
        self.add(&self.vpc, "aws:ec2/subnet:Subnet", &name, inputs).await
    }

    fn ipv6_block(&self, index: usize) -> Result<Value> {
        let nth = |range: &Value| range.as_str()?.parse::<Ipv6Net>().ok()?.subnets(64).ok()?.nth(index);
        let block = derive(&self.vpc.output("ipv6CidrBlock"), |range| {
            nth(range).map(|net| net.to_string().into()).unwrap_or_default()
        });
        if block.is_null() {
            let error = Diagnostic::error("a subnet is to assign IPv6 addresses, and the VPC has no range for it");
            return Err(error.with_help("set `assignGeneratedIpv6CidrBlock` on the VPC"));
        }
        Ok(block)
    }

    async fn nat(&self, zone: usize, subnet: Pending<'_, Scope>) -> Result<Nat> {
        let (subnet, name) = (subnet.await?, format!("{}-{}", self.vpc.name(), zone + 1));
        let tags = ("tags", merged_maps([&self.tags, &name_tag(&name)]));
        let (address, allocation) = match self.addresses.get(zone) {
            Some(given) => (None, given.clone()),
            None => {
                let address = self.add(&subnet, "aws:ec2/eip:Eip", &name, [tags.clone()]).await?;
                (Some(address.clone()), address.output("allocationId"))
            }
        };
        let inputs = [("subnetId", subnet.id()), ("allocationId", allocation), tags];
        Ok(Nat { gateway: self.add(&subnet, "aws:ec2/natGateway:NatGateway", &name, inputs).await?, address })
    }

    async fn routing(
        &self,
        slot: &Slot<'_>,
        gateway: Pending<'_, Scope>,
        nat: Option<&Pending<'_, Nat>>,
    ) -> Result<Routing> {
        let subnet = slot.subnet.clone().await?;
        let name = subnet.name();
        let inputs = [("vpcId", self.vpc.id()), ("tags", self.subnet_tags(slot.spec, name, &Value::Null))];
        let table = self.add(&subnet, "aws:ec2/routeTable:RouteTable", name, inputs).await?;

        let inputs = [("routeTableId", table.id()), ("subnetId", subnet.id())];
        let association = self.add(&table, "aws:ec2/routeTableAssociation:RouteTableAssociation", name, inputs);
        let route = async {
            let way_out = match (slot.spec.kind, nat) {
                (Kind::Public, _) => ("gatewayId", gateway.await?.id()),
                (Kind::Private, Some(nat)) => ("natGatewayId", nat.clone().await?.gateway.id()),
                _ => return Ok(None),
            };
            let inputs = [("routeTableId", table.id()), ("destinationCidrBlock", "0.0.0.0/0".into()), way_out];
            self.add(&table, "aws:ec2/route:Route", name, inputs).await.map(Some)
        };
        let (association, route) = join!(association, route);
        Ok(Routing { association: association?, route: route?, table })
    }

    async fn endpoint(&self, mut spec: Args) -> Result<Scope> {
        let service = spec.peek("serviceName");
        let name = service.as_str().ok_or_else(|| {
            spec.error_at("serviceName", "an endpoint is named after this, so it must be a plain string")
        })?;
        let tags = merged_maps([&name_tag(self.vpc.name()), &self.tags, &spec.take("tags")]);
        let own = properties([("vpcId", self.vpc.id()), ("region", self.region.clone()), ("tags", tags)]);
        self.vpc.add("aws:ec2/vpcEndpoint:VpcEndpoint", name, merged([own, spec.rest()])).await
    }
}
