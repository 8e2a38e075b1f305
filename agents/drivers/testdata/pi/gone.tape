$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl --no-mcp --tools read
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:39291/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2c5ba-ceb7-70be-b914-05a4b9c00053","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.\n\nOnce more.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798613686306},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798613686306},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.\n\nOnce more.","type":"text"}],"role":"user","timestamp":1798613686289},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.\n\nOnce more.","type":"text"}],"role":"user","timestamp":1798613686289},"type":"message_end"}
< {"id":"4169c99e-8385-46ba-b76a-2efccfc9a137","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"c9857ede\"}","type":"extension_ui_request"}
> {"id":"4169c99e-8385-46ba-b76a-2efccfc9a137","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"4a1b4850-c94b-4898-a7d1-8444866fb2d4","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"c9857ede\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613686707,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Done again.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Done again.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Done again.","type":"text"}],"durationMs":988,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"3V5QAJFYB7E2","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613686707,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"5b8fcf2c-9946-46a2-b94e-5e6ae014a592","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"28bf4f3a\"}","type":"extension_ui_request"}
> {"id":"5b8fcf2c-9946-46a2-b94e-5e6ae014a592","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Done again.","type":"text"}],"durationMs":988,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"3V5QAJFYB7E2","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613686707,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
