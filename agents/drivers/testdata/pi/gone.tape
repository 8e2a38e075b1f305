$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl --no-mcp --tools read
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:37199/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2b237-26f2-7431-bdc8-3ef7c8800f2a","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.\n\nOnce more.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798286289192},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798286289192},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.\n\nOnce more.","type":"text"}],"role":"user","timestamp":1798286289191},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.\n\nOnce more.","type":"text"}],"role":"user","timestamp":1798286289191},"type":"message_end"}
< {"id":"2f150022-0a6a-43b0-8972-83d51a26b836","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"3abea3b9\"}","type":"extension_ui_request"}
> {"id":"2f150022-0a6a-43b0-8972-83d51a26b836","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"ba98e36c-edcb-490d-a472-a00aee34e3dd","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"3abea3b9\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286289367,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Done again.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Done again.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Done again.","type":"text"}],"durationMs":216,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"3QRJOVC6RC5F","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286289367,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"ba9d9850-c6e4-40ac-b09a-bcfb25f40efa","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"9c188334\"}","type":"extension_ui_request"}
> {"id":"ba9d9850-c6e4-40ac-b09a-bcfb25f40efa","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Done again.","type":"text"}],"durationMs":216,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"3QRJOVC6RC5F","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286289367,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
