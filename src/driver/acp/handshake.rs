//! Opening a session, new or earlier: the version, the directories, the mode, the model and the effort.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::SessionConfigOptionCategory::{self, Model, ThoughtLevel};
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, AgentCapabilities, Implementation, InitializeRequest, InitializeResponse,
    LoadSessionRequest, NewSessionRequest, NewSessionResponse, ResumeSessionRequest, SessionConfigKind,
    SessionConfigOption, SessionConfigValueId, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::End;
use super::session::Session;
use crate::base::text::clip;
use crate::harness::{Event, Habits, Harness, Moment};
use crate::unit::events::ProtocolFault;

/// How a model was chosen before there were config options. Some agents still have only this.
const SET_MODEL: &str = "session/set_model";

impl Session<'_> {
    pub fn open(&mut self) -> Result<(), End> {
        let us = Implementation::new("legion", env!("CARGO_PKG_VERSION"));
        let hello = InitializeRequest::new(ProtocolVersion::V1).client_info(us);
        let agent: InitializeResponse = self.require(AGENT_METHOD_NAMES.initialize, hello)?;
        if agent.protocol_version != ProtocolVersion::V1 {
            return Err(ProtocolFault::Version { offered: json!(agent.protocol_version).to_string() }.into());
        }
        self.habits = agent.agent_info.as_ref().map(|info| Habits::of(&info.name)).unwrap_or_default();
        self.harness =
            agent.agent_info.and_then(|info| Harness::of_acp_agent(&info.name)).unwrap_or(Harness::Acp);

        let answer = self.enter(&agent.agent_capabilities)?;
        let session: NewSessionResponse = read(AGENT_METHOD_NAMES.session_new, answer.clone())?;
        self.id = session.session_id.clone();
        let conversation = Some(clip(&self.id.to_string(), 200));
        self.roster
            .hub
            .ok_or_warn(self.roster.update(&self.unit.id, |unit| unit.conversation = conversation));

        self.make_it_ask(&session)?;
        let options = session.config_options.unwrap_or_default();
        self.choose_model(&options, &answer["models"])?;
        self.choose_effort(&options)?;
        // The primer waits for the first prompt.
        self.overseer
            .tell(&Event { heard: false, ..Event::at(Moment::Start { cleared: false, mid_turn: false }) });
        self.show_activity();
        Ok(())
    }

    /// Returns what the agent says of the session, with its id.
    fn enter(&mut self, can: &AgentCapabilities) -> Result<Value, End> {
        let (cwd, takes_more) = (&self.unit.cwd, can.session_capabilities.additional_directories.is_some());
        let more = if takes_more { self.config.writable.clone() } else { Vec::new() };
        let Some(id) = self.config.resumes.clone() else {
            return self.require(
                AGENT_METHOD_NAMES.session_new,
                NewSessionRequest::new(cwd).additional_directories(more),
            );
        };
        self.replaying = true;
        let answer: Option<Map<String, Value>> = if can.session_capabilities.resume.is_some() {
            let wish = ResumeSessionRequest::new(id.clone(), cwd).additional_directories(more);
            self.require(AGENT_METHOD_NAMES.session_resume, wish)?
        } else if can.load_session {
            let wish = LoadSessionRequest::new(id.clone(), cwd).additional_directories(more);
            self.require(AGENT_METHOD_NAMES.session_load, wish)?
        } else {
            return Err(End::CannotResume);
        };
        self.skip_replay()?;
        Ok(answer.into_iter().flatten().chain([("sessionId".to_owned(), id.into())]).collect())
    }

    /// Takes an agent out of a mode in which another model would answer its requests in our place.
    fn make_it_ask(&mut self, session: &NewSessionResponse) -> Result<(), End> {
        let modes = self.harness.traits().acp.as_ref().and_then(|adapter| adapter.asking_mode);
        if let Some(((unasking, asking), state)) = modes.zip(session.modes.as_ref())
            && &*state.current_mode_id.0 == unasking
        {
            let request = SetSessionModeRequest::new(self.id.clone(), asking);
            self.require::<Value>(AGENT_METHOD_NAMES.session_set_mode, request)?;
        }
        Ok(())
    }

    /// A model that the agent refuses is a fault, since the work would be done by another.
    fn choose_model(&mut self, options: &[SessionConfigOption], models: &Value) -> Result<(), End> {
        let option = find(options, &Model);
        let Some(wanted) = &self.config.model else {
            self.model = match option.map(|option| &option.kind) {
                Some(SessionConfigKind::Select(select)) => Some(select.current_value.to_string()),
                _ => models["currentModelId"].as_str().map(str::to_owned),
            };
            return Ok(());
        };
        match option {
            Some(option) => self
                .require::<Value>(AGENT_METHOD_NAMES.session_set_config_option, self.setting(option, wanted))
                .map(drop),
            None if models.is_object() => {
                self.require::<Value>(SET_MODEL, json!({"sessionId": self.id, "modelId": wanted})).map(drop)
            }
            None => {
                self.display.note("the agent offers no choice of model, so that was left out");
                Ok(())
            }
        }
    }

    fn choose_effort(&mut self, options: &[SessionConfigOption]) -> Result<(), End> {
        let Some(wanted) = &self.config.effort else { return Ok(()) };
        let taken = match find(options, &ThoughtLevel) {
            Some(option) => self
                .request(AGENT_METHOD_NAMES.session_set_config_option, self.setting(option, wanted))?
                .is_ok(),
            None => false,
        };
        if !taken {
            self.display.note(format_args!("the agent has no effort called {wanted}, so that was left out"));
        }
        Ok(())
    }

    fn setting(&self, option: &SessionConfigOption, value: &str) -> SetSessionConfigOptionRequest {
        SetSessionConfigOptionRequest::new(
            self.id.clone(),
            option.id.clone(),
            SessionConfigValueId::new(value),
        )
    }

    /// Sends a request without which the session cannot go on.
    fn require<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T, End> {
        match self.request(method, params)? {
            Ok(answer) => Ok(read(method, answer)?),
            Err(error) => {
                Err(self.limit_in(&error).map_or_else(|| super::refusal(method, &error).into(), End::Limit))
            }
        }
    }
}

fn find<'o>(
    options: &'o [SessionConfigOption],
    category: &SessionConfigOptionCategory,
) -> Option<&'o SessionConfigOption> {
    options.iter().find(|option| option.category.as_ref() == Some(category))
}

fn read<T: DeserializeOwned>(method: &str, answer: Value) -> Result<T, ProtocolFault> {
    serde_json::from_value(answer).map_err(|cause| ProtocolFault::BadMessage {
        method: method.to_owned(),
        cause: clip(&cause.to_string(), 200),
    })
}
