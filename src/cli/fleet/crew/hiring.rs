//! `fleet crew list` and `recruit`.

use clap::Args;

use crate::base::name::nearest;
use crate::base::text::count;
use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::problem::Problem;
use crate::crew::bundle::Bundle;
use crate::crew::market::Market;
use crate::crew::{CrewError, InstalledCrew, Name};
use crate::harness::agent::{Agent, DIRECTORY};

#[derive(Args)]
pub struct Markets {
    /// A folder or a git URL that has a marketplace.json [default: the `crew.marketplaces` setting]
    #[arg(long, visible_alias = "marketplace", alias = "source", value_name = "PLACE")]
    from: Vec<String>,
}

impl Markets {
    pub fn list(self, cx: &Context) -> Outcome {
        let (markets, project) = (self.open(cx)?, cx.project());
        let crew = InstalledCrew::of(&project)?;
        let aboard = crew.names()?;
        let row = |name: &Name, status: Cell, from: Option<&String>, about: &Option<String>| {
            vec![Cell::of(name).tone(Tone::Strong), status, Cell::of(from), Cell::of(about)]
        };
        let mut rows = Vec::new();
        for name in &aboard {
            let from = cx.hub.ok_or_warn(crew.record(name)).flatten().and_then(|record| record.marketplace);
            let agent = Agent::find(&project.join(DIRECTORY), name.as_str()).unwrap_or_default();
            rows.push(row(
                name,
                Cell::of(if from.is_some() { "recruited" } else { "yours" }).tone(Tone::Good),
                from.as_ref(),
                &agent.description,
            ));
        }
        for market in &markets {
            let offers = market.offers.iter().filter(|offer| !aboard.contains(&offer.name));
            rows.extend(offers.map(|offer| {
                row(&offer.name, Cell::of("available"), Some(&market.place), &offer.description)
            }));
        }
        let columns = vec![
            Column::new("name"),
            Column::new("status"),
            Column::new("marketplace").elastic().expendable(1),
            Column::new("description").elastic(),
        ];
        cx.show(View::list(List { name: "personas", columns, summary: count(rows.len(), "persona"), rows }))?;
        cx.out.hint(if markets.is_empty() {
            "to browse a marketplace: fleet crew list --from FOLDER_OR_URL"
        } else {
            "fleet crew recruit NAME --from MARKETPLACE"
        });
        Ok(())
    }

    pub fn recruit(self, cx: &Context, name: &Name) -> Outcome {
        let crew = super::crew(cx)?;
        let markets = match crew.record(name)?.and_then(|record| record.marketplace) {
            Some(place) if self.from.is_empty() => vec![Market::open(&cx.hub, &place, &cx.project())?],
            _ => self.open(cx)?,
        };
        let offers =
            || markets.iter().flat_map(|market| market.offers.iter().map(move |offer| (market, offer)));
        let missing = || {
            if markets.is_empty() {
                CrewError::NoMarket
            } else {
                CrewError::NotOffered {
                    name: name.clone(),
                    near: nearest(name.as_str(), offers().map(|(_, offer)| offer.name.as_str())),
                }
            }
        };
        let (market, offer) = offers()
            .find(|(_, offer)| offer.name.as_str().eq_ignore_ascii_case(name.as_str()))
            .ok_or_else(missing)?;
        let bundle = Bundle::read(&offer.name, &market.fetch(offer)?.root)?;
        for caution in &bundle.cautions {
            cx.hub.warn(caution);
        }
        super::show_installed(cx, &offer.name, &crew.install(bundle, Some(&market.place))?)
    }

    /// A path is kept, as in the settings, from the top of the project.
    fn open(&self, cx: &Context) -> Result<Vec<Market>, Problem> {
        let (project, cwd) = (cx.project(), &cx.env.cwd);
        let from_the_top = |place: &String| match cwd.strip_prefix(&project) {
            Ok(below) if cwd.join(place).exists() => below.join(place).to_string_lossy().into_owned(),
            _ => place.clone(),
        };
        let places = if self.from.is_empty() {
            cx.settings()?.crew_marketplaces
        } else {
            self.from.iter().map(from_the_top).collect()
        };
        Ok(places.iter().map(|place| Market::open(&cx.hub, place, &project)).collect::<Result<_, _>>()?)
    }
}
