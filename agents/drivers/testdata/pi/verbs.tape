$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:37157/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2c5ba-27c3-769e-87f5-0640b4fd23a1","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","type":"get_commands"}
< {"command":"get_commands","data":{},"id":"2","success":true,"type":"response"}
> {"id":"3","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"3","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798613642993},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798613642993},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613642991},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613642991},"type":"message_end"}
< {"id":"225d9115-3215-4dbe-bda4-3ee13133e232","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"f2108449\"}","type":"extension_ui_request"}
> {"id":"225d9115-3215-4dbe-bda4-3ee13133e232","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"126a6640-6cba-42a5-ad63-14f67c6e5740","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"f2108449\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613643242,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
> {"id":"4","type":"clear_queue"}
> {"id":"5","type":"abort"}
< {"followUp":[],"steering":[],"type":"queue_update"}
< {"command":"clear_queue","data":{"followUp":[],"steering":[]},"id":"4","success":true,"type":"response"}
< {"assistantMessageEvent":{"content":"Half","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":679,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"IWIWNZ5CL7WN","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798613643242,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":679,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"IWIWNZ5CL7WN","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798613643242,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":true,"type":"agent_settled"}
< {"command":"abort","id":"5","success":true,"type":"response"}
> {"id":"6","message":" /turn/left","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"6","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":" /turn/left","type":"text"}],"role":"user","timestamp":1798613644079},"type":"message_start"}
< {"message":{"content":[{"text":" /turn/left","type":"text"}],"role":"user","timestamp":1798613644079},"type":"message_end"}
< {"id":"190f458f-b7b2-496a-80c0-d00e5e49e5af","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"3b569909\"}","type":"extension_ui_request"}
> {"id":"190f458f-b7b2-496a-80c0-d00e5e49e5af","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"8fbdea9c-f1ef-4fa1-821d-fe0152875746","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"3b569909\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613644125,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Turned.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Turned.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":147,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"4V23HLG7YUQ2","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613644125,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"db86b2e2-5780-402c-a832-0e98bcc873e6","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"5676dfa4\"}","type":"extension_ui_request"}
> {"id":"db86b2e2-5780-402c-a832-0e98bcc873e6","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":147,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"4V23HLG7YUQ2","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613644125,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":5,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:37157/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2c5ba-27c3-769e-87f5-0640b4fd23a1","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","type":"get_commands"}
< {"command":"get_commands","data":{},"id":"2","success":true,"type":"response"}
> {"id":"3","message":"Once more.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"3","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798613653213},"type":"message_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798613653213},"type":"message_end"}
< {"id":"8320ae4e-7a92-4412-adde-29aa53024797","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"464f1988\"}","type":"extension_ui_request"}
> {"id":"8320ae4e-7a92-4412-adde-29aa53024797","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"fdc2ac43-8b8c-4799-ab9e-ae7fddef21ba","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"464f1988\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613653703,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Resumed.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Resumed.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":905,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"HNCUR62QCDIZ","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613653703,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"676a6bce-9b91-41dc-90b1-54f1fbb72c9c","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"f7609b6f\"}","type":"extension_ui_request"}
> {"id":"676a6bce-9b91-41dc-90b1-54f1fbb72c9c","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":905,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"HNCUR62QCDIZ","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613653703,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/fork/muster.mjs --fork /ROOT/fork/source.txt --session-dir /ROOT/fork
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":7,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:37157/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/fork/2026-12-30T06-54-24-095Z_01a2c5ba-8139-738e-b395-1d7e435f2624.jsonl","sessionId":"01a2c5ba-8139-738e-b395-1d7e435f2624","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","type":"get_commands"}
< {"command":"get_commands","data":{},"id":"2","success":true,"type":"response"}
> {"id":"3","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"3","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613666216},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613666216},"type":"message_end"}
< {"id":"b111cfbb-dbe5-4140-af26-4e9144cc2a29","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"f0242714\"}","type":"extension_ui_request"}
> {"id":"b111cfbb-dbe5-4140-af26-4e9144cc2a29","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"29e50e29-645f-494a-bbae-cf109e835e13","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"f0242714\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613666402,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Forked.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Forked.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":790,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"HN2FMBIOHDF6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613666402,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"949217af-7b32-4489-b72a-a2ceed07ee26","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"8396c184\"}","type":"extension_ui_request"}
> {"id":"949217af-7b32-4489-b72a-a2ceed07ee26","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":790,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"HN2FMBIOHDF6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798613666402,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
