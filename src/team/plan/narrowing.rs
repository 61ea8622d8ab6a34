//! Changing a plan as the command line asks: fewer tasks, or other models and seats.

use std::collections::{HashMap, HashSet};

use super::Plan;
use crate::base::name::Word;
use crate::team::{Role, RoleConfig, Staffing, TaskId};

impl Plan {
    /// Keeps the tasks that are `wanted`, and all that those depend on.
    pub fn keep_only(&mut self, wanted: impl Fn(&TaskId) -> bool) {
        let specs: HashMap<String, _> = self.tasks.iter().map(|(spec, _)| (spec.id.key(), spec)).collect();
        let mut left: Vec<&TaskId> = specs.values().map(|spec| &spec.id).filter(|id| wanted(id)).collect();
        let mut kept = HashSet::new();
        while let Some(id) = left.pop() {
            if kept.insert(id.key()) {
                left.extend(specs.get(&id.key()).into_iter().flat_map(|spec| &spec.depends_on));
            }
        }
        self.tasks.retain(|(spec, _)| kept.contains(&spec.id.key()));
    }

    /// Gives its roles the models and seats of `staffing`. A role that it lacks works as the developers do.
    pub fn staff(&mut self, staffing: &Staffing) {
        let Some(developer) = self.role_configs.iter().find(|own| own.role == Role::Developer).cloned()
        else {
            return;
        };
        for &role in Role::ALL {
            let is_named = staffing.model(role, false).is_some();
            if is_named && self.role_configs.iter().all(|own| own.role != role) {
                self.role_configs.push(RoleConfig { role, agent: None, ..developer.clone() });
            }
            match (self.roles.iter_mut().find(|(own, _)| *own == role), staffing.seats(role)) {
                (Some((_, count)), Some(chosen)) => *count = chosen,
                (None, chosen) if chosen.is_some() || is_named => {
                    self.roles.push((role, chosen.unwrap_or(1)))
                }
                _ => {}
            }
        }
        self.roles.sort();
        for own in &mut self.role_configs {
            let is_alike = own.harness == developer.harness || (own.harness.is_none() && own.agent.is_none());
            if let Some(model) = staffing.model(own.role, is_alike) {
                own.model = Some(model.to_owned());
            }
        }
    }
}
