//! Which projects need which.

use std::collections::{BTreeSet, VecDeque};

use purlin_model::{Diagnostic, Result};

/// The index of a project among its platform's members.
pub type ProjectId = usize;

/// Projects and what each needs. It never holds a cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    names: Vec<String>,
    needs: Vec<BTreeSet<ProjectId>>,
}

impl Graph {
    /// These projects, none of which needs another.
    pub fn new(names: Vec<String>) -> Self {
        Self { needs: vec![BTreeSet::new(); names.len()], names }
    }

    pub fn name(&self, project: ProjectId) -> &str {
        &self.names[project]
    }

    pub fn needs(&self, project: ProjectId) -> impl Iterator<Item = ProjectId> + '_ {
        self.needs[project].iter().copied()
    }

    /// Records that `project` needs `needed`. If that would close a cycle, the error names it.
    pub fn add(&mut self, project: ProjectId, needed: ProjectId) -> Result<()> {
        if let Some(way_back) = self.path(needed, project) {
            let names: Vec<&str> = std::iter::once(project).chain(way_back).map(|id| self.name(id)).collect();
            return Err(Diagnostic::error(format!("projects need each other: {}", names.join(" -> ")))
                .with_help("remove one of these `needs` or stack references"));
        }
        self.needs[project].insert(needed);
        Ok(())
    }

    /// The projects that fit among those that `project` needs, directly or not, less any that another of them needs.
    pub fn nearest(&self, project: ProjectId, fits: impl Fn(ProjectId) -> bool) -> Vec<ProjectId> {
        let leads = |from, to| from != to && self.path(from, to).is_some();
        let fitting: Vec<_> = (0..self.names.len()).filter(|&id| fits(id) && leads(project, id)).collect();
        fitting.iter().copied().filter(|&id| !fitting.iter().any(|&other| leads(other, id))).collect()
    }

    /// The shortest way from one project to another, with both ends.
    fn path(&self, from: ProjectId, to: ProjectId) -> Option<VecDeque<ProjectId>> {
        let mut came_from = vec![None; self.names.len()];
        let mut queue = VecDeque::from([from]);
        loop {
            let project = queue.pop_front()?;
            if project == to {
                let backwards: Vec<_> = std::iter::successors(Some(to), |id| came_from[*id]).collect();
                return Some(backwards.into_iter().rev().collect());
            }
            for needed in self.needs(project) {
                if came_from[needed].is_none() {
                    came_from[needed] = Some(project);
                    queue.push_back(needed);
                }
            }
        }
    }

    /// The order for taking a platform down: each project waits for those that needed it.
    #[must_use]
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::new(self.names.clone());
        for project in 0..self.names.len() {
            self.needs(project).for_each(|needed| _ = reversed.needs[needed].insert(project));
        }
        reversed
    }

    /// Every project, after those that it needs and otherwise as listed.
    pub fn order(&self) -> Vec<ProjectId> {
        let (mut order, mut placed) = (Vec::new(), vec![false; self.names.len()]);
        while let Some(next) = (0..placed.len()).find(|id| !placed[*id] && self.needs(*id).all(|needed| placed[needed]))
        {
            placed[next] = true;
            order.push(next);
        }
        order
    }
}
