package artifacts

// DriverWorkflow is the driver of a run that is a workflow, and the name of its agent.
const DriverWorkflow = "workflow"

// Workflow is what the launch of a workflow decided.
type Workflow struct{}

// Progress is how far a workflow is. Each one replaces the last.
type Progress struct{}
